// Prints what an official MCP client learns about authorization from the URL in the second argument.
// The first argument is the client: "v1" or "v2".
import { webcrypto } from "node:crypto";

// Node 18 lacks this global.
globalThis.crypto ??= webcrypto;

const [client, url] = process.argv.slice(2);
const auth = await import(`@modelcontextprotocol/${client === "v1" ? "sdk/client/auth.js" : "client"}`);

const refusal = await fetch(url, { method: "POST", body: "{}" });
const { resourceMetadataUrl, scope } = auth.extractWWWAuthenticateParams(refusal);
const challenged = await auth.discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl });
const guessed = await auth.discoverOAuthProtectedResourceMetadata(url);
// This throws unless the metadata describes the server that the client was given.
const resource = await auth.selectResourceURL(url, {}, challenged);
const server = await auth.discoverAuthorizationServerMetadata(challenged.authorization_servers[0]);
console.log(JSON.stringify({ resourceMetadataUrl, scope, challenged, guessed, resource, issuer: server.issuer }));
