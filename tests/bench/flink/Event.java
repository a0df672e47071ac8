import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;

/** An event of either workload: a POJO, so that Flink needs no Kryo. */
public class Event {
    public enum Kind { TILT, SPEED, SHOP_READING, VAN_READING, LEFT, CAME }

    public long time;
    public int site;
    public Kind kind;
    public String tag;
    public double value;
    public double humidity;

    /** Device and place become a kind and a site here, before the clock starts. */
    static Event of(JsonNode json) {
        String location = json.get("Location").asText();
        String place = location.replaceAll("[0-9]", "");
        Event event = new Event();
        event.time = json.get("time").asLong();
        event.site = Integer.parseInt(location.substring(place.length()));
        event.kind = switch (place) {
            case "ManholeCover" -> json.has("SpeedValue") ? Kind.SPEED : Kind.TILT;
            case "Supermarket" -> Kind.SHOP_READING;
            case "Van" -> Kind.VAN_READING;
            case "VanDoor" -> Kind.LEFT;
            case "SupermarketDoor" -> Kind.CAME;
            default -> throw new IllegalArgumentException(location);
        };
        event.tag = json.path("TagValue").asText();
        event.value = json.path(switch (event.kind) {
            case TILT -> "TiltAngleValue";
            case SPEED -> "SpeedValue";
            default -> "TemValue";
        }).asDouble();
        event.humidity = json.path("HumValue").asDouble();
        return event;
    }

    boolean alarms() {
        return kind == Kind.TILT && value >= 30 || kind == Kind.SPEED && value >= 0.5;
    }

    boolean goodReading() {
        return (kind == Kind.SHOP_READING || kind == Kind.VAN_READING)
                && value >= 5 && value <= 10 && humidity >= 85 && humidity <= 90;
    }

    boolean doorRead() {
        return kind == Kind.LEFT || kind == Kind.CAME;
    }
}
