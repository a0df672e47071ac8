import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.datastream.KeyedStream;

/** Keys and event time, in the forms that cost Flink least. */
final class Streams {
    private static final int EVENTS_PER_WATERMARK = 1000;

    /** At parallelism 1 every key is in place already, which saves keyBy's serialisation. */
    static <T> KeyedStream<T, Integer> bySite(DataStream<T> stream, KeySelector<T, Integer> site) {
        return DataStreamUtils.reinterpretAsKeyedStream(stream, site, Types.INT);
    }

    static DataStream<Event> inEventTime(DataStream<Event> events) {
        return events.assignTimestampsAndWatermarks(
                WatermarkStrategy.<Event>forGenerator(context -> new CountedWatermarks())
                        .withTimestampAssigner((event, previous) -> event.time));
    }

    /** Periodic watermarks would leave days of these events queued in each operator. */
    private static final class CountedWatermarks implements WatermarkGenerator<Event> {
        private long seen;

        @Override
        public void onEvent(Event event, long time, WatermarkOutput output) {
            if (++seen % EVENTS_PER_WATERMARK == 0) {
                output.emitWatermark(new Watermark(time));
            }
        }

        @Override
        public void onPeriodicEmit(WatermarkOutput output) {}
    }
}
