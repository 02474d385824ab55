// OpenTelemetry, if the program has it.

type Api = typeof import("@opentelemetry/api");

let loading: Promise<Api | undefined> | undefined;

function api(): Promise<Api | undefined> {
  return (loading ??= import("@opentelemetry/api").catch(() => undefined));
}

/** The active span as a W3C `traceparent`, whichever propagator the program has chosen. */
export async function traceparent(): Promise<string | undefined> {
  const otel = await api();
  const span = otel?.trace.getSpanContext(otel.context.active());
  if (!span || !otel?.isSpanContextValid(span)) return undefined;
  return `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, "0")}`;
}

/** Runs `work` in a new active span. A failure is noted by its class alone, since a message may quote a value. */
export async function inSpan<T>(
  name: string,
  attributes: Record<string, string | number>,
  work: () => Promise<T>,
): Promise<T> {
  const otel = await api();
  if (!otel) return work();
  return otel.trace.getTracer("kslate").startActiveSpan(name, { attributes }, async (span) => {
    try {
      return await work();
    } catch (error) {
      span.setAttribute("error.type", error instanceof Error ? error.name : "_OTHER");
      span.setStatus({ code: otel.SpanStatusCode.ERROR });
      throw error;
    } finally {
      span.end();
    }
  });
}
