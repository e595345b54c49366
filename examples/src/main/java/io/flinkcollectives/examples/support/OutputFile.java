package io.flinkcollectives.examples.support;

import java.io.File;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads the name of a file to write, and refuses a bad one before the job has spent its time. */
public final class OutputFile implements ITypeConverter<File> {
    @Override
    public File convert(String text) {
        File file = new File(text);
        if (file.isDirectory() || !file.getAbsoluteFile().getParentFile().isDirectory()) {
            throw new TypeConversionException(
                    "'" + text + "' is not a file name in an existing directory");
        }
        return file;
    }
}
