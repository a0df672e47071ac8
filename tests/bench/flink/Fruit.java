import java.time.Duration;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.IterativeCondition;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.util.Collector;

/**
 * The fruit rules. CEP finds each box's trip, and interval joins add the readings. With the
 * readings in the pattern, each would start a partial match that every later event must visit.
 */
final class Fruit {
    private static final Duration WINDOW = Duration.ofMinutes(10);

    /** Gives the box's leaving event once for each match. */
    static DataStream<Event> withCep(DataStream<Event> input) {
        DataStream<Event> events = Streams.inEventTime(input);
        DataStream<Event> trips = trips(events.filter(Event::doorRead));
        DataStream<Event> withShop = join(trips, events, Event.Kind.SHOP_READING);
        return join(withShop, events, Event.Kind.VAN_READING);
    }

    /** One pattern serves every site. A trip is its leaving event, stamped with the arrival. */
    private static DataStream<Event> trips(DataStream<Event> doorReads) {
        Pattern<Event, ?> trip = Pattern.<Event>begin("left")
                .where(SimpleCondition.of(event -> event.kind == Event.Kind.LEFT))
                .followedByAny("came")
                .where(new SameBoxCame())
                .within(WINDOW.plusMillis(1)); // Flink's bound is exclusive.
        return CEP.pattern(Streams.bySite(doorReads, event -> event.site), trip)
                .select(match -> match.get("left").get(0), Types.POJO(Event.class));
    }

    private static DataStream<Event> join(
            DataStream<Event> trips, DataStream<Event> events, Event.Kind kind) {
        DataStream<Event> readings = events.filter(e -> e.kind == kind && e.goodReading());
        return Streams.bySite(trips, event -> event.site)
                .intervalJoin(Streams.bySite(readings, event -> event.site))
                .between(WINDOW.multipliedBy(-2), Duration.ZERO)
                .process(new ReadBeforeLeaving());
    }

    private static final class SameBoxCame extends IterativeCondition<Event> {
        @Override
        public boolean filter(Event event, Context<Event> context) throws Exception {
            return event.kind == Event.Kind.CAME
                    && context.getEventsForPattern("left").iterator().next().tag.equals(event.tag);
        }
    }

    private static final class ReadBeforeLeaving extends ProcessJoinFunction<Event, Event, Event> {
        @Override
        public void processElement(Event left, Event reading, Context times, Collector<Event> out) {
            long age = left.time - reading.time;
            if (age >= 0 && age <= WINDOW.toMillis()) {
                out.collect(left);
            }
        }
    }
}
