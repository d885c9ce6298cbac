// Carries each `${…}` that a ConfigMap or Secret fills through the conversion, as a word that every tool leaves alone.
import type { TrackSpec } from '../../../../api/v1alpha1/track.ts';
import { canonicalJson, type Json, type JsonObject, objectAt } from '../../../../internal/json.ts';
import { parseDocuments, toYaml } from '../../../../internal/render/manifests/yaml.ts';
import { Fault } from '../../../../internal/render/notices.ts';
import { substitute } from '../../../../internal/render/variables/substitute.ts';
import { digest } from '../../../../internal/text.ts';
import { mapTexts } from '../../manifests.ts';
import type { NewTrack } from '../../unit.ts';

export type Substitute = NonNullable<TrackSpec['substitute']>;

const PLACEHOLDER = /fluxvar[\da-f]{12}/g;
/** An escaped dollar, or an expression with one level of others in it. */
const EXPRESSION = /\$\$|\$\{(?:[^{}]|\{[^{}]*\})*\}/g;

export const hasPlaceholder = (value: Json | undefined) =>
  canonicalJson(value ?? null).search(PLACEHOLDER) >= 0;

export class Placeholders {
  readonly #meanings = new Map<string, { expression: string } & Substitute>();

  /** Fills in the inline variables, and puts placeholders for the others. Undefined where Flux would fail. */
  fill(object: JsonObject, { values = {}, from = [] }: Substitute): JsonObject | undefined {
    const placeholderFor = (expression: string) => {
      const names = [...expression.matchAll(/\$\{#?(\w+)/g)].map(([, name = '']) => name);
      if (from.length === 0 || names.every((name) => Object.hasOwn(values, name))) return expression;
      const used = Object.fromEntries(Object.entries(values).filter(([name]) => names.includes(name)));
      const meaning = { expression, from, values: used };
      const placeholder = `fluxvar${digest(canonicalJson(meaning)).slice(0, 12)}`;
      this.#meanings.set(placeholder, meaning);
      return placeholder;
    };
    const [document] = parseDocuments(
      toYaml(mapTexts(object, (text) => text.replace(EXPRESSION, placeholderFor))),
    );
    if (!document || document instanceof Fault) return undefined;
    const variables = new Map(
      Object.entries(values).map(([name, value]) => [name, { value, isSecret: false }]),
    );
    try {
      return objectAt(substitute(document.value, document.unquoted, variables, []).value);
    } catch (error) {
      if (error instanceof Fault) return undefined;
      throw error;
    }
  }

  /** Turns the placeholders of a finished track into `${…}` again. */
  restore(manifest: JsonObject): NewTrack {
    const meanings = (canonicalJson(manifest).match(PLACEHOLDER) ?? []).flatMap(
      (one) => this.#meanings.get(one) ?? [],
    );
    if (meanings.length === 0) return { manifest };
    const restored = mapTexts(manifest, (text) =>
      text
        .replaceAll('$', () => '$$')
        .replace(PLACEHOLDER, (one) => this.#meanings.get(one)?.expression ?? one),
    );
    const from = new Map(
      meanings.flatMap(({ from = [] }) => from).map((source) => [canonicalJson(source), source]),
    );
    const values = meanings.flatMap(({ values = {} }) => Object.entries(values));
    return {
      manifest: objectAt(restored),
      substitute: {
        from: [...from.values()],
        ...(values.length > 0 && { values: Object.fromEntries(values) }),
      },
    };
  }
}
