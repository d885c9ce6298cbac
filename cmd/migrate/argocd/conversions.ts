// Converts each Application and ApplicationSet once, with what its parent shows about where it comes from.
import { describe } from '../../../controllers/engine/index.ts';
import { at, type Json, jsonEqual, type JsonObject, listAt } from '../../../internal/json.ts';
import { remembered } from '../../../internal/remember.ts';
import { messageOf } from '../../../internal/text.ts';
import { Notes } from '../notes.ts';
import { convertApplication, type Converted, jobFor, noTracks } from './application/application.ts';
import type { Content } from './application/contents.ts';
import type { Found } from './find/found.ts';
import type { Surroundings } from './job.ts';
import { readApplication } from './schemas.ts';
import { convertSet } from './set/set.ts';

/** What goes wrong with one, such as a link that leaves its repository, does not concern the others. */
async function convertFound(surroundings: Surroundings, found: Found): Promise<Converted> {
  const { kind, namespace, object } = found;
  const notes = new Notes();
  try {
    if (kind === 'ApplicationSet') return await convertSet(surroundings, found);
    const app = object.kind ? readApplication(object, namespace, notes) : undefined;
    if (app) return await convertApplication({ ...jobFor(surroundings, app), notes });
  } catch (error) {
    notes.fault(`it cannot be converted: ${messageOf(error)}`);
  }
  return noTracks(notes);
}

const sourcesOf = (object: JsonObject) =>
  [at(object, 'spec', 'source') ?? [], listAt(object, 'spec', 'sources')].flat();

/** What can hold a value that a person has set by hand. */
const optionsOf = (object: JsonObject): Json[] =>
  object.kind === 'ApplicationSet'
    ? ['generators', 'template', 'templatePatch'].flatMap((field) => [at(object, 'spec', field) ?? []].flat())
    : sourcesOf(object).flatMap((source) =>
        [['helm'], ['kustomize'], ['plugin'], ['directory', 'jsonnet']].flatMap((path) =>
          [at(source, ...path) ?? []].flat(),
        ),
      );

type Result = Converted & { declarations: Map<string, Content>; passesOnOnlyGit: boolean };

export class Conversions {
  readonly #early = new Map<Found, { object: JsonObject; settings: number; converted: Converted }>();
  readonly #results = new Map<Found, Promise<Result>>();

  constructor(private readonly surroundings: Surroundings) {}

  /** Finding them in a checkout converts them. That stands, unless more settings or another version turn up. */
  async declaredBy(found: Found): Promise<Content[]> {
    const [{ object }, settings] = [found, this.surroundings.settings.size];
    const converted = await convertFound(this.surroundings, found);
    this.#early.set(found, { object, settings, converted });
    return converted.declared;
  }

  /** @param above Its parents, from the top down. */
  of(found: Found, above: Found[]): Promise<Result> {
    return remembered(this.#results, found, async () => {
      const parent = above.at(-1);
      const ofParent = parent && (await this.of(parent, above.slice(0, -1)));
      const declaration = ofParent?.declarations.get(describe(found));
      const options = optionsOf(found.object);
      const isAsDeclared = declaration && jsonEqual(optionsOf(declaration.object), options);
      const isFromGit = this.surroundings.isFromGit || Boolean(isAsDeclared && ofParent?.passesOnOnlyGit);
      const early = this.#early.get(found);
      const converted =
        early?.object === found.object && early.settings === this.surroundings.settings.size
          ? early.converted
          : await convertFound({ ...this.surroundings, isFromGit }, found);
      if (parent && declaration?.isGenerated)
        converted.notes.fault(
          `the chart of the ${describe(parent)} makes it from its values, and a fixed track would not follow their next change: have that chart print the track`,
        );
      const mayBeEncrypted = parent && ofParent?.mayDecrypt && !isAsDeclared && options.length > 0;
      if (mayBeEncrypted)
        converted.notes.fault(
          `SOPS may have encrypted its options in the files of the ${describe(parent)}, so no track is written: write it by hand, with decryption`,
        );
      return {
        ...converted,
        ...(mayBeEncrypted && { tracks: [] }),
        declarations: new Map(converted.declared.map((one) => [describe(one.identity), one])),
        passesOnOnlyGit: isFromGit || options.length === 0,
      };
    });
  }
}
