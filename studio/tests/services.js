// What a gateway can depend on, on loopback: a PostgreSQL server and an OpenID provider.

import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { Server } from "./support.js";

const POSTGRES_SCRIPT = fileURLToPath(new URL("../../scripts/postgres_server.py", import.meta.url));

export class Postgres extends Server {
  start() {
    const words = [POSTGRES_SCRIPT, "sh", "-c", 'echo "$KSLATE_TEST_POSTGRES"; cat'];
    return this.run("python3", words, {}, "stdout", (line) => line.startsWith("postgres://") && line);
  }

  /** The script removes the server when its command ends, which a kill would prevent. */
  async stop() {
    this.process?.stdin.end();
    await this.ended;
  }
}

export class Issuer {
  #keys = generateKeyPairSync("ec", { namedCurve: "P-256" });
  #server = createServer((request, response) => {
    const key = { ...this.#keys.publicKey.export({ format: "jwk" }), kid: "only", alg: "ES256", use: "sig" };
    const body = request.url === "/keys" ? { keys: [key] } : { issuer: this.url, jwks_uri: `${this.url}/keys` };
    response.setHeader("Content-Type", "application/json").end(JSON.stringify(body));
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  token(subject) {
    const claims = { iss: this.url, sub: subject, aud: "kslate", exp: Math.floor(Date.now() / 1000) + 600 };
    const parts = [{ alg: "ES256", kid: "only" }, claims];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    const signature = sign("sha256", Buffer.from(signed), { key: this.#keys.privateKey, dsaEncoding: "ieee-p1363" });
    return `${signed}.${signature.toString("base64url")}`;
  }

  async stop() {
    this.#server.close().closeAllConnections();
  }
}
