package io.flinkcollectives.streaming.internal.conductor;

import org.apache.flink.streaming.api.operators.Input;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.LatencyMarker;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;

/**
 * One input of a Conductor that has side inputs, which have no say in its event time.
 *
 * @param timed how many of the first inputs have one
 */
record ConductorInput(ConductorOperator conductor, int index, int timed) implements Input<byte[]> {
    @Override
    public void processElement(StreamRecord<byte[]> element) throws Exception {
        conductor.processElement(element);
    }

    @Override
    public void processWatermark(Watermark mark) throws Exception {
        if (index >= timed) {
            return;
        }
        if (timed == 1) {
            conductor.processWatermark(mark);
        } else if (index == 0) {
            conductor.processWatermark1(mark);
        } else {
            conductor.processWatermark2(mark);
        }
    }

    @Override
    public void processWatermarkStatus(WatermarkStatus status) throws Exception {
        if (index >= timed) {
            return;
        }
        if (timed == 1) {
            conductor.processWatermarkStatus(status);
        } else if (index == 0) {
            conductor.processWatermarkStatus1(status);
        } else {
            conductor.processWatermarkStatus2(status);
        }
    }

    @Override
    public void processLatencyMarker(LatencyMarker marker) throws Exception {
        conductor.processLatencyMarker(marker);
    }

    @Override
    public void setKeyContextElement(StreamRecord<byte[]> element) {}
}
