// One HTTP exchange, which is given up if the gateway is silent for too long or the caller aborts.

import { onAbort, startTimer } from "./waiting.js";

export class Attempt {
  readonly #controller = new AbortController();
  readonly #stopListening: () => void;

  constructor(
    private readonly patienceSeconds: number,
    signal: AbortSignal | undefined,
  ) {
    this.#stopListening = onAbort(signal, (reason) => this.#controller.abort(reason));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Waits for one step of the exchange, which must obey `signal`. */
  async timed<T>(step: Promise<T>): Promise<T> {
    const giveUp = () => this.#controller.abort(new Error(`timed out after ${this.patienceSeconds} seconds`));
    const timer = startTimer(this.patienceSeconds, giveUp);
    try {
      return await step;
    } finally {
      clearTimeout(timer);
    }
  }

  /** The complete lines of a response's body. The reader's own pauses do not count as silence. */
  async *lines(response: Response): AsyncGenerator<string> {
    if (!response.body) return;
    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    let rest = "";
    for (;;) {
      const { done, value } = await this.timed(reader.read());
      if (done) return;
      const lines = decoder.decode(value, { stream: true }).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        this.signal.throwIfAborted();
        yield line;
      }
    }
  }

  /** For an exchange whose body was read to its end, so that its connection can be used again. */
  finish(): void {
    this.#stopListening();
  }

  /** Closes the connection, if the exchange is still under way. */
  close(): void {
    this.finish();
    this.#controller.abort();
  }
}
