import type { Profile } from "./profile.ts";

/** The functions of two builds, and which of them are known to be one function. */
export class Pairing {
  readonly #partners = new Map<Profile, Profile>();
  readonly #ids = new Map<Profile, number>();

  constructor(readonly old: Profile[], readonly fresh: Profile[]) {}

  get size(): number {
    return this.#partners.size / 2;
  }

  /** Does nothing where either already has a partner: earlier evidence is the stronger. */
  join(old: Profile, fresh: Profile): void {
    if (this.#partners.has(old) || this.#partners.has(fresh)) return;
    this.#partners.set(old, fresh).set(fresh, old);
    this.#ids.set(old, old.rank).set(fresh, old.rank);
  }

  partner(profile: Profile): Profile | undefined {
    return this.#partners.get(profile);
  }

  /** A number that both of a pair share. */
  id(profile: Profile): number | undefined {
    return this.#ids.get(profile);
  }

  single(profiles: Iterable<Profile>): Profile[] {
    return [...profiles].filter((profile) => !this.#partners.has(profile));
  }

  pairs(): [Profile, Profile][] {
    return this.old.flatMap((old): [Profile, Profile][] => {
      const fresh = this.#partners.get(old);
      return fresh ? [[old, fresh]] : [];
    });
  }
}
