"""Joins OpenTelemetry's traces, if that package is installed."""

from contextlib import AbstractContextManager, nullcontext

try:
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
except ImportError:
    IS_TRACED = False
else:
    IS_TRACED = True


def traceparent() -> str | None:
    """That of the current span. Baggage is not sent, since the gateway has no use for it."""
    headers: dict[str, str] = {}
    if IS_TRACED:
        TraceContextTextMapPropagator().inject(headers)
    return headers.get("traceparent")


def decision_span(record: str) -> AbstractContextManager[object]:
    if not IS_TRACED:
        return nullcontext()
    return trace.get_tracer("kslate").start_as_current_span("kslate.decide", attributes={"kslate.record": record})
