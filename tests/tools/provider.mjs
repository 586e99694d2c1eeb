// A strict provider for sign_in.rs. Its arguments: the folder of oidc-provider, its port, the console's address, the
// one way in which the client may send its secret, and a token's seconds. It prints a line for each grant.
import { createServer } from "node:http";

const [library, port, site, method, seconds] = process.argv.slice(2);
const { default: Provider } = await import(`${library}/lib/index.js`);

let groups = Array.from({ length: 200 }, (_, index) => `0b7e4c52-91aa-4d3e-8f60-${String(index).padStart(12, "0")}`);
let state = "up";

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: "pavane",
      client_secret: "a b+c:d%",
      redirect_uris: [`${site}/login/callback`],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: method,
    },
  ],
  claims: { openid: ["sub"], profile: ["name"], email: ["email", "email_verified"], groups: ["groups"] },
  // With this, an ID token has no claim of a scope.
  conformIdTokenClaims: true,
  // A refresh token that is used twice then revokes the whole grant.
  rotateRefreshToken: true,
  ttl: { AccessToken: Number(seconds), IdToken: Number(seconds) },
  findAccount: (_, sub) =>
    state === "dismissed"
      ? undefined
      : { accountId: sub, claims: () => ({ sub, email: `${sub}@example.test`, email_verified: sub !== "unverified", groups }) },
});
provider.on("grant.success", (context) => console.log(`granted ${context.oidc.params.grant_type}`));

const serve = provider.callback();
createServer((request, response) => {
  const [, first, second] = request.url.split("/");
  const isBasic = "authorization" in request.headers;
  if (first === "become") {
    state = second;
    if (state === "regrouped") groups = ["other"];
    response.end();
  } else if (state === "down") {
    response.writeHead(502).end();
  } else if (first === "token" && isBasic !== (method === "client_secret_basic")) {
    // The library takes either way for the other.
    response.writeHead(401).end('{"error": "invalid_client"}');
  } else {
    serve(request, response);
  }
}).listen(Number(port), "127.0.0.1");
