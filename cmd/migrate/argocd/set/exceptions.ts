// Checks generators against the tracks that a set's Applications give one by one, and takes the exceptions out of them.
import { objectOf, Unavailable } from '../../../../controllers/engine/index.ts';
import { canonicalJson, listAt, objectAt } from '../../../../internal/json.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { validName } from '../../../../internal/render/generator/parameters.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import { firstFew } from '../../../../internal/text.ts';
import { registeredIn } from '../installation/destination.ts';
import type { Job } from '../job.ts';
import type { Made } from '../application/track.ts';
import { variablesIn } from './generator-tracks.ts';
import { Unsupported } from './template.ts';

export interface Checked {
  tracks: Made[];
  /** The folders and files that the generators leave out. */
  exceptions: string[];
}

interface Generated {
  name: string;
  json: string;
  /** The folder or file that it is for. */
  file: string;
}

const nameOf = ({ manifest }: Made) => readMeta(manifest).name;

/** A fixed track would miss the next cluster, or the next change of a file's values. */
function mayHaveExceptions({ manifest }: Made): boolean {
  const { directories, files, clusters, pullRequests, template } = objectAt(manifest, 'spec', 'generate');
  const readsOnlyPaths = variablesIn(template).every((name) =>
    /^(list_|(files_)?(path(_\d+)?|file)$)/.test(name),
  );
  return (
    !(clusters ?? pullRequests) && (directories !== undefined || (files !== undefined && readsOnlyPaths))
  );
}

/** Undefined where it cannot be tried. */
async function generatedBy({ repositories, argo }: Job, made: Made): Promise<Generated[] | undefined> {
  const spec = objectAt(made.manifest, 'spec');
  const { directories, files, pullRequests, template } = objectAt(spec, 'generate');
  if (!template) return [{ name: nameOf(made), json: canonicalJson(made.manifest), file: '' }];
  const rendering = await repositories.render(
    (directories ?? files ?? pullRequests) ? spec : { generate: spec.generate },
    registeredIn(argo),
  );
  if (rendering instanceof Unavailable) return undefined;
  const [problem] = rendering.problems;
  if (problem) throw new Unsupported(`a generator fails on it (${formatNotice(problem)})`);
  return rendering.manifests.map((one) => ({
    name: one.name,
    json: canonicalJson(objectOf(one)),
    file: one.file,
  }));
}

/**
 * It rejects with Unsupported where the generators would deploy something else.
 * @param names Those of the tracks of all the Applications, even of one that needs none.
 * @param running What the generators in the cluster exclude. After a take-over they go on, and the Applications do not.
 */
export async function checked(
  job: Job,
  generators: Made[],
  wanted: Made[],
  names: string[],
  running: string[] | undefined,
): Promise<Checked> {
  const texts = wanted.map(({ manifest }) => canonicalJson(manifest));
  const [isWanted, isKnown] = [
    new Set(texts),
    new Set([...names, ...wanted.map(nameOf)].map((name) => validName(name, 63))),
  ];
  const [made, lost, exceptions] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const tracks: Made[] = [];
  for (const generator of generators) {
    const before = await generatedBy(job, generator);
    if (!before) return { tracks: generators, exceptions: [] };
    const odd = before.filter(({ json }) => !isWanted.has(json));
    const [first] = running
      ? []
      : odd.filter(({ name }) => !isKnown.has(name) || !mayHaveExceptions(generator));
    if (first)
      throw new Unsupported(
        isKnown.has(first.name)
          ? `no template gives the track ${first.name}`
          : `a generator would make the track ${first.name} too`,
      );
    const files = [
      ...new Set(
        running
          ? before.map(({ file }) => file).filter((file) => running.includes(file))
          : odd.map(({ file }) => file),
      ),
    ];
    const exclude = [...listAt(generator.manifest, 'spec', 'exclude'), ...files];
    const track =
      files.length > 0
        ? { ...generator, manifest: patched(generator.manifest, { spec: { exclude } }, true) }
        : generator;
    const after = (await generatedBy(job, track)) ?? [];
    if (!running && after.some(({ json }) => !isWanted.has(json)))
      throw new Unsupported(`no glob excludes ${firstFew(files)}`);
    const kept = new Set(after.map(({ name }) => name));
    for (const { json } of after) made.add(json);
    for (const { name } of before) if (!kept.has(name)) lost.add(name);
    for (const file of files) exceptions.add(file);
    tracks.push(track);
  }
  const rest = wanted.filter((_, index) => !made.has(texts[index] ?? ''));
  const fixed = rest.filter((one) => lost.has(validName(nameOf(one), 63)));
  const missed = rest.find((one) => !fixed.includes(one));
  if (missed && !running) throw new Unsupported(`no generator makes the track ${nameOf(missed)}`);
  return { tracks: [...tracks, ...fixed], exceptions: [...exceptions] };
}
