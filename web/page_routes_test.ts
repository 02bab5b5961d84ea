import assert from "node:assert/strict";
import { pageRoutes } from "./page_routes.ts";
import { startServer } from "./server.ts";

Deno.test("the link for --open gives the token once, and the bundle names no path", async () => {
  const { routes, token, ticket } = await pageRoutes("dashboard", {});
  await using server = await startServer(routes, { command: "dashboard", files: [] });
  const logIn = async (key) => {
    const headers = { authorization: `Bearer ${key}` };
    return (await (await fetch(`${server.url}/api/login`, { method: "POST", headers })).json())
      .result?.token;
  };
  assert.deepEqual([await logIn(ticket), await logIn(ticket), await logIn(token)], [
    token,
    undefined,
    token,
  ]);
  const script = await (await fetch(`${server.url}/page.js`)).text();
  assert.ok(script.includes("cm-editor") && !script.includes(import.meta.dirname));
});
