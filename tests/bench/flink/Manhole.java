import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.streaming.api.datastream.DataStream;

/** The manhole rules. Each match gives its site. */
final class Manhole {
    /** One pattern serves every site. Processing time spares Flink from sorting the events. */
    static DataStream<Integer> withCep(DataStream<Event> events) {
        Pattern<Event, ?> alarm =
                Pattern.<Event>begin("alarm").where(SimpleCondition.of(Event::alarms));
        return CEP.pattern(Streams.bySite(events, event -> event.site), alarm)
                .inProcessingTime()
                .select(match -> match.get("alarm").get(0).site, Types.INT);
    }

    static DataStream<Integer> handCoded(DataStream<Event> events) {
        return events.filter(Event::alarms).map(event -> event.site, Types.INT);
    }
}
