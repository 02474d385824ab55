// Serves any number of OpenID providers, each under /NAME, and prints its own URL. It ends with its input.
// With the files of a certificate and a key as arguments, it speaks TLS.
//
// POST /NAME/control takes these optional members, and answers with how often the provider was asked for its keys:
//   keys      the private JWKs, which replace the provider's
//   state     how it answers for its discovery document and keys: "up", "failing", "hanging-up" or "silent"
//
// POST /NAME/token grants the clients alice and bob a JWT. The header Token-Options shapes it, as JSON:
//   { alg, audience, seconds, claims }
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const [cert, key] = process.argv.slice(2).map((file) => readFileSync(file));
const server = cert ? https.createServer({ cert, key }, route) : http.createServer(route);
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const origin = `${cert ? "https" : "http"}://127.0.0.1:${server.address().port}`;
const issuers = new Map();

function provider(name, keys) {
  const options = (context) => JSON.parse(context.get("Token-Options"));
  return new Provider(`${origin}/${name}`, {
    jwks: { keys },
    clients: ["alice", "bob"].map((id) => ({
      client_id: id,
      client_secret: "secret",
      grant_types: ["client_credentials"],
      response_types: [],
      redirect_uris: [],
    })),
    cookies: { keys: ["unused"] },
    ttl: { ClientCredentials: (context) => options(context).seconds },
    extraTokenClaims: (context) => options(context).claims,
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        defaultResource: () => "urn:kslate",
        getResourceServerInfo: (context) => ({
          scope: "",
          audience: options(context).audience,
          accessTokenFormat: "jwt",
          jwt: { sign: { alg: options(context).alg } },
        }),
      },
    },
  }).callback();
}

function control(name, { keys, state }) {
  if (!issuers.has(name)) issuers.set(name, { state: "up", fetches: 0, waiting: [] });
  const issuer = issuers.get(name);
  if (keys) issuer.handle = provider(name, keys);
  if (state) {
    issuer.state = state;
    for (const resume of issuer.waiting.splice(0)) resume();
  }
  return { fetches: issuer.fetches, waiting: issuer.waiting.length };
}

async function route(request, response) {
  const [, name, path] = request.url.match(/^\/([^/]*)(.*)$/);
  if (path === "/control") return response.end(JSON.stringify(control(name, await json(request))));
  const issuer = issuers.get(name);
  if (!issuer) return response.writeHead(404).end();
  if (path === "/jwks") issuer.fetches += 1;
  if (path !== "/token") {
    while (issuer.state === "silent") await new Promise((resume) => issuer.waiting.push(resume));
    if (issuer.state === "failing") return response.writeHead(503).end("down for maintenance");
    if (issuer.state === "hanging-up") return request.socket.destroy();
  }
  Object.assign(request, { originalUrl: request.url, url: path });
  return issuer.handle(request, response);
}

console.log(origin);
process.stdin.on("end", () => process.exit()).resume();
