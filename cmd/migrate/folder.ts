// Lays the new tracks out in a folder, under a root track.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { API_VERSION, ResourceAnnotation } from '../../api/v1alpha1/keys.ts';
import { groupBy } from '../../internal/group-by.ts';
import { canonicalJson, type Json, type JsonObject, stringAt } from '../../internal/json.ts';
import { readMeta } from '../../internal/kube/meta.ts';
import { patched } from '../../internal/merge-patch.ts';
import { memoized } from '../../internal/remember.ts';
import { validName } from '../../internal/render/generator/parameters.ts';
import { toYaml } from '../../internal/render/manifests/yaml.ts';
import { digest, printable } from '../../internal/text.ts';
import { mapTexts } from './manifests.ts';
import { encrypt, type Encrypted } from './sops.ts';
import { type NewTrack, type Right, titleOfUnit, type Unit } from './unit.ts';

export interface Layout {
  /** On disk. */
  folder: string;
  /** The same from the root of the repository. */
  subPath: string;
  repository: string;
  reference: string;
  /** Of the root track. */
  name: string;
}

interface NewFile {
  text: string;
  /** What the placeholders in the text stand for. */
  encrypted?: Encrypted | undefined;
}

/** What a track needs to read this one's file. */
export const fieldsOfReader = ({ substitute, encryption }: NewTrack): JsonObject => ({
  substitute,
  decryption: encryption?.decryption,
});

/** Set where the root track cannot read the file. It names the folder, and the track that can. */
function readerKey(track: NewTrack): string | undefined {
  const key = (prefix: string, fields: Json) => `${prefix}-${digest(canonicalJson(fields)).slice(0, 8)}`;
  if (track.encryption) return key('encrypted', fieldsOfReader(track));
  return track.substitute && key('variables', track.substitute);
}

const withoutUnset = (object: JsonObject) => patched({}, object, true);

/** Every unit of a project has the same manifests for its rights. */
const nameOfFile = memoized((manifest: JsonObject) => {
  const { namespace, name } = readMeta(manifest);
  return `${[namespace && validName(namespace, 63), validName(name, 180)].filter(Boolean).join('.')}.yaml`;
});

const fileNameOf = ({ manifest }: { manifest: JsonObject }) => nameOfFile(manifest);

/** Where the root track finds it, from the folder. */
export const pathOf = (track: NewTrack) => `${readerKey(track) ?? 'tracks'}/${fileNameOf(track)}`;

export function pathOfRight({ manifest, cluster }: Right): string {
  return `${cluster ? `rights-in/${cluster}` : 'tracks/rights'}/${(stringAt(manifest, 'kind') ?? '').toLowerCase()}.${fileNameOf({ manifest })}`;
}

/** They are there also for what is not converted yet, since an account that no track names does nothing. */
function filesOfRights(units: Unit[]): [string, NewFile][] {
  return groupBy(
    units.flatMap(({ rights = [], remoteRights = [] }) => [...rights, ...remoteRights]),
    pathOfRight,
  ).map((same) => {
    const wave = Math.min(...new Set(same.map((one) => one.wave)));
    const metadata = wave === 0 ? {} : { annotations: { [ResourceAnnotation.wave]: String(wave) } };
    return [pathOfRight(same[0]), { text: toYaml(patched(same[0].manifest, { metadata }, true)) }];
  });
}

function trackOn(
  { repository, reference, subPath }: Layout,
  name: string,
  folder: string,
  more: JsonObject = {},
): JsonObject {
  const spec = { repository, reference, subPath: posix.join(subPath, folder), ...more };
  return withoutUnset({ apiVersion: API_VERSION, kind: 'ClusterGitTrack', metadata: { name }, spec });
}

/** It stays in a file that a person changes, and tells which track that began as, and which notes were to be settled. */
function conversionOf({ converted, notes }: Unit, { manifest }: NewTrack): string {
  const parts = [withoutUnset(manifest), ...(converted ? [] : [notes])];
  return parts.map((part) => digest(canonicalJson(part)).slice(0, 8)).join('-');
}

function fileOf(unit: Unit, track: NewTrack): NewFile {
  const remarks = [
    `From the ${titleOfUnit(unit)}.`,
    ...unit.notes,
    `Conversion ${conversionOf(unit, track)}`,
  ];
  const text =
    remarks.map((line) => `# ${printable(line)}\n`).join('') + toYaml(withoutUnset(track.manifest));
  const { encryption, substitute } = track;
  if (!encryption || !substitute) return { text, encrypted: encryption };
  // The variables are filled in after the decryption.
  const escaped = (value: Json) => mapTexts(value, (one) => one.replaceAll('$', () => '$$'));
  const values = new Map([...encryption.values].map(([placeholder, value]) => [placeholder, escaped(value)]));
  return { text, encrypted: { ...encryption, values } };
}

const conversionIn = (text: string) => /^# Conversion (\S+)/m.exec(text)?.[1];

/** The unit's files that began as another conversion, such as that of another --path, or one that missed a fault. */
export function filesOfOtherRuns({ folder }: Layout, unit: Unit): string[] {
  return unit.tracks.flatMap((track) => {
    const path = join(folder, pathOf(track));
    const found = conversionIn(existsSync(path) ? readFileSync(path, 'utf8') : '');
    return found === undefined || found.startsWith(conversionOf(unit, track)) ? [] : path;
  });
}

/** A unit that was not converted counts once its files have been moved out of to-finish/. */
export function isFinished({ folder }: Layout, { converted, tracks }: Unit): boolean {
  const paths = tracks.flatMap((track) => {
    const key = readerKey(track);
    return [pathOf(track), ...(key ? [`tracks/${key}.yaml`] : [])];
  });
  return converted || (paths.length > 0 && paths.every((path) => existsSync(join(folder, path))));
}

/**
 * What would deploy something else stays out of the root track's reach.
 * @param access The fields that a track needs to read the folder's repository.
 */
export function filesFor(layout: Layout, units: Unit[], access: JsonObject): Map<string, NewFile> {
  const files = new Map<string, NewFile>([
    ['root.yaml', { text: toYaml(trackOn(layout, layout.name, 'tracks', access)) }],
    ...filesOfRights(units),
  ]);
  const owners = new Map<string, Unit>();
  for (const unit of units)
    for (const track of unit.tracks) {
      const other = owners.get(fileNameOf(track));
      if (other)
        throw new Error(
          `the ${titleOfUnit(other)} and the ${titleOfUnit(unit)} both give the track ${fileNameOf(track)}: convert one with --only`,
        );
      owners.set(fileNameOf(track), unit);
      files.set(unit.converted ? pathOf(track) : `to-finish/${pathOf(track)}`, fileOf(unit, track));
      const key = readerKey(track);
      if (key)
        files.set(`${unit.converted ? '' : 'to-finish/'}tracks/${key}.yaml`, {
          text: toYaml(
            trackOn(layout, `${layout.name}-${key}`, key, { ...access, ...fieldsOfReader(track) }),
          ),
        });
    }
  return files;
}

/** Returns the files that exist with other content. They may have been finished by hand, and so are kept. */
export async function writeFolder({ folder }: Layout, files: Map<string, NewFile>): Promise<string[]> {
  const kept: string[] = [];
  for (const [name, { text, encrypted }] of files) {
    const path = join(folder, name);
    if (name.startsWith('to-finish/') && existsSync(join(folder, name.slice('to-finish/'.length)))) continue;
    if (existsSync(path)) {
      const existing = readFileSync(path, 'utf8');
      // No two encryptions give the same text.
      if (encrypted ? conversionIn(existing) !== conversionIn(text) : existing !== text) kept.push(path);
      continue;
    }
    const content = encrypted ? await encrypt(text, encrypted) : text;
    if (content === undefined) throw new Error(`sops could not encrypt ${path}: write that track by hand`);
    mkdirSync(dirname(path), { recursive: true });
    // An interruption must not leave half a file, which the next run would keep.
    writeFileSync(`${path}.new`, content);
    renameSync(`${path}.new`, path);
  }
  return kept;
}
