import { createHash, timingSafeEqual } from "node:crypto";
import { hostname as machineName } from "node:os";
import type { Context, MiddlewareHandler } from "hono";
import { Refusal } from "./replies.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

export function newToken(): string {
  return crypto.getRandomValues(new Uint8Array(24)).toHex();
}

/** As a URL spells it. */
export function urlHost(host: string): string {
  return host.includes(":") ? `[${host}]` : host.toLowerCase();
}

export function isWildcard(host: string): boolean {
  return host === "0.0.0.0" || host === "::";
}

function namesOf(host: string): string[] {
  const addresses = () => Deno.networkInterfaces().map(({ address }) => address);
  const own = isWildcard(host) ? [host, machineName(), ...addresses()] : [host];
  return [...LOOPBACK, ...own.map(urlHost)];
}

/**
 * Keeps other web pages out. One that points its own name at this machine shows in `Host`, and any
 * other in `Origin`. The port in `Host` may be any, since a tunnel changes it.
 */
export function refuseForeigners(listensOn: string): MiddlewareHandler {
  const names = namesOf(listensOn);
  return (context, next) => {
    const host = (context.req.header("host") ?? new URL(context.req.url).host).toLowerCase();
    const origin = context.req.header("origin");
    const refuse = (what: string, value: string, advice: string) =>
      new Refusal(403, "denied", `The ${what} ${JSON.stringify(value)} is foreign. ${advice}`);
    if (!names.includes(host.replace(/:\d+$/, ""))) {
      throw refuse("Host", host, "Use the URL that idacode printed.");
    }
    if (origin !== undefined && origin !== `http://${host}`) {
      throw refuse("Origin", origin, "Other web pages may not call this server.");
    }
    return next();
  };
}

export function carriesToken(context: Context, token: string): boolean {
  const given = /^Bearer +(.*)$/i.exec(context.req.header("authorization") ?? "")?.[1] ?? "";
  const [a, b] = [given, token].map((text) => createHash("sha256").update(text).digest());
  return timingSafeEqual(a, b);
}

export function requireToken(token: string, advice: string): MiddlewareHandler {
  return (context, next) => {
    if (carriesToken(context, token)) return next();
    context.header("WWW-Authenticate", 'Bearer realm="idacode"');
    throw new Refusal(401, "denied", `The token is missing or wrong. ${advice}`);
  };
}
