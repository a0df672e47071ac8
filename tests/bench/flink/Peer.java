import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * Usage: Peer FILE. Parses FILE once. Then, for each job named on standard input, runs it in this
 * JVM and prints "MATCHES SECONDS", timed from the first event to the end of the output.
 */
public final class Peer {
    private static Event[] events;
    private static volatile Stopwatch stopwatch;
    private static volatile double seconds;
    private static volatile long matches;

    public static void main(String[] args) throws Exception {
        events = parse(new File(args[0]));
        BufferedReader jobs = new BufferedReader(new InputStreamReader(System.in));
        for (String job; (job = jobs.readLine()) != null; ) {
            run(job);
            System.out.println(matches + " " + seconds);
        }
    }

    private static Event[] parse(File file) throws IOException {
        List<Event> parsed = new ArrayList<>();
        try (var lines = new ObjectMapper().readerFor(JsonNode.class).<JsonNode>readValues(file)) {
            lines.forEachRemaining(json -> parsed.add(Event.of(json)));
        }
        return parsed.toArray(new Event[0]);
    }

    private static void run(String job) throws Exception {
        Configuration loopback = new Configuration().set(RestOptions.BIND_ADDRESS, "127.0.0.1");
        var flink = StreamExecutionEnvironment.createLocalEnvironment(1, loopback);
        flink.getConfig().enableObjectReuse();
        flink.getConfig().setAutoWatermarkInterval(0);
        DataStream<Event> input = flink.fromSequence(0, events.length - 1).map(Peer::event);
        switch (job) {
            case "manhole" -> count(Manhole.withCep(input));
            case "manhole-filter" -> count(Manhole.handCoded(input));
            case "fruit" -> count(Fruit.withCep(input));
            default -> throw new IllegalArgumentException(job);
        }
        flink.execute(job);
    }

    private static Event event(long index) {
        if (index == 0) {
            stopwatch = new Stopwatch();
        }
        return events[(int) index];
    }

    private static <T> void count(DataStream<T> output) {
        output.map(new Counter<T>(), output.getType()).sinkTo(new DiscardingSink<>());
    }

    private static final class Counter<T> extends RichMapFunction<T, T> {
        private long seen;

        @Override
        public T map(T match) {
            seen++;
            return match;
        }

        @Override
        public void close() {
            seconds = stopwatch.seconds();
            matches = seen;
        }
    }
}
