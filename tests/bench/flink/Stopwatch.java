import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/** Ebbtide's engine is timed in CPU time, so Flink gets the lesser of that and elapsed time. */
final class Stopwatch {
    private static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    private final long cpuAtStart = SYSTEM.getProcessCpuTime();
    private final long clockAtStart = System.nanoTime();

    double seconds() {
        long elapsed = System.nanoTime() - clockAtStart;
        return Math.min(elapsed, SYSTEM.getProcessCpuTime() - cpuAtStart) / 1e9;
    }
}
