// Turns an ApplicationSet into generators, by converting its template with a placeholder for each parameter.
import {
  at,
  canonicalJson,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  stringAt,
} from '../../../../internal/json.ts';
import { selects } from '../../../../internal/kube/selector.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { mapTexts } from '../../manifests.ts';
import { convertApplication, type Converted, jobFor, trackNameOf } from '../application/application.ts';
import type { Job, Spec, Step } from '../job.ts';
import type { Reach } from '../project/rbac.ts';
import { type Application, type Generator, readApplication, type SetSpec } from '../schemas.ts';
import { type Made, makeTrack } from '../application/track.ts';
import { applicationFrom, withValues } from './expand.ts';
import { LABEL, type Parts, partsOf, SERVER } from './parts.ts';
import { hasPlaceholder, type LookUp, PLACEHOLDER, Unsupported } from './template.ts';
import { Notes } from '../../notes.ts';

export interface Attempt {
  servesAnyFolder: boolean;
  splitsLists: boolean;
  steps: Step[];
  anyRepository: Spec | undefined;
  prune: Spec['prune'];
}

export const generatorNameOf = (job: Job, index: number) =>
  `${trackNameOf(job)}-set${index > 0 ? `-${index + 1}` : ''}`;

/** Each stands for a variable, and may have an operator. */
class Placeholders {
  readonly #expressions: string[] = [];

  for(expression: string): string {
    if (!this.#expressions.includes(expression)) this.#expressions.push(expression);
    return `zq${this.#expressions.indexOf(expression)}parameterqz`;
  }

  /** Undefined unless the text is one placeholder, with no operator. */
  variableIn(text = ''): string | undefined {
    return this.#expressions.find((one) => /^\w+$/.test(one) && this.for(one) === text);
  }

  readonly withVariables = (text: string) =>
    text
      .replace(/\$(?=[${]|zq\d)/g, '$$$$')
      .replace(PLACEHOLDER, (_, index: string) => `\${${this.#expressions[Number(index)] ?? ''}}`);
}

/**
 * The steps that the template's tracks may be in, each with what it asks of a cluster's labels.
 * @param labelOf The cluster's label that a placeholder stands for.
 */
function stepsFor({ labels = {} }: Application, steps: Step[], labelOf: LookUp) {
  if (steps.length === 0) return [{ step: undefined, narrowing: [] }];
  const found: { step: Step; narrowing: JsonObject[] }[] = [];
  for (const step of steps) {
    const textOf = (expression: JsonObject) => labels[stringAt(expression, 'key') ?? ''] ?? '';
    const fixed = step.expressions.filter((one) => !hasPlaceholder(textOf(one)));
    if (!selects({ matchExpressions: fixed }, labels)) continue;
    const narrowing = step.expressions
      .filter((one) => !fixed.includes(one))
      .map((one) => ({ ...one, key: labelOf(textOf(one)) }));
    if (narrowing.some(({ key }) => !key))
      throw new Unsupported("a track's step depends on more than its cluster's labels");
    found.push({ step, narrowing });
    if (narrowing.length === 0) break;
  }
  return found;
}

function narrowed(generate: JsonObject, narrowing: JsonObject[]): JsonObject {
  const matchExpressions = [...listAt(generate, 'clusters', 'selector', 'matchExpressions'), ...narrowing];
  return narrowing.length > 0
    ? patched(generate, { clusters: { selector: { matchExpressions } } }, true)
    : generate;
}

/** The notes are about the template. It rejects with Unsupported where the set has no equivalent. */
export async function generatorTracks(
  job: Job,
  set: SetSpec,
  { servesAnyFolder, splitsLists, steps, anyRepository, prune }: Attempt,
): Promise<Pick<Converted, 'tracks' | 'notes' | 'reaches' | 'namespaces'>> {
  const [tracks, reaches, notes]: [Made[], Reach[], Notes] = [[], [], new Notes()];
  const namespaces: Converted['namespaces'] = [];
  const placeholders = new Placeholders();
  const clusterLabels = new Map<string, string>();
  const withOperator = (text: string, operator: string) => {
    const variable = placeholders.variableIn(text);
    return variable && placeholders.for(variable + operator);
  };
  const dialect = { isGo: set.goTemplate ?? false, withOperator };

  function templateOf(generator: Generator, { constantOf, variableOf, inner = [] }: Parts) {
    const own: LookUp = (name) => {
      const variable = constantOf(name) === undefined ? variableOf(name) : undefined;
      if (variable && name.startsWith(LABEL))
        clusterLabels.set(placeholders.for(variable), name.slice(LABEL.length));
      return variable ? placeholders.for(variable) : constantOf(name);
    };
    const lookUp = inner.reduce((outer, one) => withValues(one, outer, dialect), own);
    const object = applicationFrom(set, generator, lookUp, dialect);
    if (hasPlaceholder(stringAt(object, 'spec', 'project') ?? ''))
      throw new Unsupported('its project is a parameter');
    const server = placeholders.variableIn(stringAt(object, 'spec', 'destination', 'server'));
    const destination = server?.endsWith(SERVER)
      ? { server: null, name: placeholders.for(server.replace(SERVER, 'cluster')) }
      : {};
    return readApplication(patched(object, { spec: { destination } }), job.app.namespace, notes);
  }

  async function addGenerator(
    { spec = anyRepository, generate }: Parts,
    narrowing: JsonObject[],
    { manifest, secrets }: Made,
  ) {
    if (!spec) throw new Unsupported('a generator needs a Git repository, and it names none');
    const template = objectAt(mapTexts(manifest, placeholders.withVariables));
    const used = variablesIn(template);
    if (used.some((name) => name.endsWith(SERVER)))
      throw new Unsupported("its template has a cluster's server outside the destination");
    const sources = narrowed(generate(new Set(used)), narrowing);
    const name = generatorNameOf(job, tracks.filter((one) => at(one.manifest, 'spec', 'generate')).length);
    // With only constants, it is a track like any other.
    const made =
      Object.keys(sources).length > 0
        ? await makeTrack({ ...job, notes }, name, { ...spec, prune, generate: { ...sources, template } }, {})
        : { manifest, secrets: [] };
    tracks.push({ ...made, secrets: [...made.secrets, ...secrets] });
  }

  for (const generator of set.generators)
    for (const parts of await partsOf(job, generator, { dialect, splitsLists })) {
      const app = templateOf(generator, parts);
      if (!app) continue;
      for (const { step, narrowing } of stepsFor(app, steps, (text) => clusterLabels.get(text))) {
        const isTemplate = Object.keys(parts.generate(new Set())).length > 0;
        const converted = await convertApplication(jobFor(job, app, { isTemplate, servesAnyFolder, step }));
        notes.include(converted.notes, placeholders.withVariables);
        reaches.push(...converted.reaches.map((reach) => ({ ...reach, destination: undefined })));
        namespaces.push(...converted.namespaces);
        for (const made of converted.tracks) await addGenerator(parts, narrowing, made);
      }
    }
  return { tracks, notes, reaches, namespaces };
}

export const variablesIn = (template: Json | undefined) =>
  [...canonicalJson(template ?? {}).matchAll(/\$\$|\$\{(\w+)/g)].flatMap(([, name]) => name ?? []);
