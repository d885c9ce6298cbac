// What a chart's Chart.yaml and Chart.lock say that it needs.
import { groupBy } from '../../group-by.ts';
import { at, isObject, leaves } from '../../json.ts';
import { truncate } from '../../text.ts';
import { highestIn } from '../../versions.ts';
import { Fault, inFile } from '../notices.ts';
import { join } from '../tree/repository.ts';
import { parseValues } from './values.ts';

export interface Dependency {
  name: string;
  /** A range, or the version that the lock has. */
  version: string;
  repository: string;
}

function listedIn(
  files: ReadonlyMap<string, Uint8Array>,
  file: string,
  chartPath: string,
): Promise<Dependency[] | undefined> {
  return inFile(join(chartPath, file), () => {
    const bytes = files.get(file);
    const listed = bytes && at(parseValues(bytes, join(chartPath, file)).find(isObject), 'dependencies');
    if (!Array.isArray(listed)) return undefined;
    return listed.map((entry) => {
      const text = (field: string) => leaves(at(entry, field)).join().trim();
      return { name: text('name'), version: text('version'), repository: text('repository') };
    });
  });
}

function isInRange(version: string, range: string): boolean {
  try {
    return highestIn(range, [version]) !== undefined;
  } catch {
    return false;
  }
}

/** Those that are not among the `present` subcharts, each once, however many aliases it has. */
export async function missingDependencies(
  files: ReadonlyMap<string, Uint8Array>,
  present: string[],
  chartPath: string,
): Promise<Dependency[]> {
  // Charts of apiVersion v1 have files of their own for this.
  const stem = files.has('requirements.yaml') ? 'requirements' : 'Chart';
  const wanted = ((await listedIn(files, `${stem}.yaml`, chartPath)) ?? []).filter(
    ({ name }) => !present.includes(name),
  );
  const lock = wanted.length > 0 ? await listedIn(files, `${stem}.lock`, chartPath) : undefined;
  const pinned = wanted.map((dependency) => {
    const { name, version: range, repository } = dependency;
    if (!lock || !/^(https?|oci):/.test(repository)) return dependency;
    const isSamePlace = (other: string) => other.replace(/\/$/, '') === repository.replace(/\/$/, '');
    const locked = lock.find(
      (entry) => entry.name === name && isSamePlace(entry.repository) && isInRange(entry.version, range),
    );
    if (locked) return { ...dependency, version: locked.version };
    throw new Fault(
      `it does not match ${stem}.yaml for the dependency ${truncate(name, 100)}; run helm dependency update`,
      {
        file: join(chartPath, `${stem}.lock`),
      },
    );
  });
  return groupBy(pinned, (dependency) => JSON.stringify(dependency)).map(([first]) => first);
}
