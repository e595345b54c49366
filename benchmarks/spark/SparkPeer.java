import java.io.File;
import java.io.Serializable;
import java.util.Comparator;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.graphx.Graph;
import org.apache.spark.graphx.GraphLoader;
import org.apache.spark.graphx.GraphXUtils;
import org.apache.spark.graphx.lib.PageRank;
import org.apache.spark.ml.classification.LogisticRegression;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import scala.Tuple2;
import scala.reflect.ClassTag;

/** MLlib's logistic regression and GraphX's PageRank, tuned for one machine. */
public final class SparkPeer {
    private static final int CORES = Runtime.getRuntime().availableProcessors();

    public static void main(String[] arguments) {
        SparkConf options =
                new SparkConf()
                        .setMaster("local[" + CORES + "]")
                        .setAppName("peer")
                        .set("spark.ui.enabled", "false")
                        .set("spark.memory.fraction", "0.8")
                        .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
                        .set("spark.kryo.referenceTracking", "false")
                        // Nothing crosses a network.
                        .set("spark.shuffle.compress", "false")
                        .set("spark.broadcast.compress", "false")
                        .set("spark.locality.wait", "0");
        if (arguments[0].equals("pagerank")) {
            pagerank(options, Integer.parseInt(arguments[1]), arguments[2]);
        } else {
            train(options, arguments[0], arguments[1], Double.parseDouble(arguments[2]), arguments[3]);
        }
        System.exit(0);
    }

    private static void train(
            SparkConf options, String vectorType, String features, double l2, String file) {
        // One task for each core and step. The cache fits as it is.
        options.set("spark.sql.files.maxPartitionBytes", "" + new File(file).length())
                .set("spark.sql.inMemoryColumnarStorage.compressed", "false");
        Dataset<Row> rows =
                SparkSession.builder()
                        .config(options)
                        .getOrCreate()
                        .read()
                        .format("libsvm")
                        // Spark would read the file once more to count them.
                        .option("numFeatures", features)
                        .option("vectorType", vectorType)
                        .load(file)
                        // MLlib goes through its input twice before it has packed it into blocks.
                        .persist(StorageLevel.MEMORY_ONLY());
        double[] curve =
                new LogisticRegression().setRegParam(l2).fit(rows).summary().objectiveHistory();
        System.out.println("steps=" + (curve.length - 1) + " objective=" + curve[curve.length - 1]);
    }

    private static void pagerank(SparkConf options, int steps, String file) {
        GraphXUtils.registerKryoClasses(options);
        // Every further partition would have its own copies of the vertices.
        Graph<Object, Object> graph =
                GraphLoader.edgeListFile(
                        new SparkContext(options),
                        file,
                        false,
                        CORES,
                        StorageLevel.MEMORY_ONLY(),
                        StorageLevel.MEMORY_ONLY());
        Graph<Object, Object> scores = PageRank.run(graph, steps, 0.15, ClassTag.Int(), ClassTag.Int());
        // GraphX's scores add up to the number of vertices.
        long vertices = scores.vertices().count();
        for (Tuple2<Object, Object> best : scores.vertices().toJavaRDD().top(10, new ByScore())) {
            System.out.println("vertex=" + best._1() + " score=" + (double) best._2() / vertices);
        }
    }

    private static final class ByScore implements Comparator<Tuple2<Object, Object>>, Serializable {
        @Override
        public int compare(Tuple2<Object, Object> left, Tuple2<Object, Object> right) {
            return Double.compare((double) left._2(), (double) right._2());
        }
    }
}
