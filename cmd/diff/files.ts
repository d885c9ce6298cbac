// The files to compare with the cluster: the track's commit, or a working tree.
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Track } from '../../controllers/core/model/model.ts';
import { type Origin, originOfTrack } from '../../controllers/core/model/origin.ts';
import { specProblem } from '../../controllers/core/model/spec-problems.ts';
import {
  type RenderEnvironment,
  renderTrack,
  Unavailable,
  unrenderable,
} from '../../controllers/gittrack/index.ts';
import { findCheckout } from '../../internal/render/tree/directory-tree.ts';
import type { Rendering } from '../../internal/render/types.ts';

export interface Files {
  /** Undefined for a working tree. */
  revision: string | undefined;
  renderAs: (track: Track) => Promise<Rendering>;
}

async function workingTree(path: string): Promise<Origin> {
  if (!existsSync(path) || !(await stat(path)).isDirectory())
    throw new Error(`--path ${path} is not a folder`);
  // The track's subPath starts at the root, from wherever in the checkout this is run.
  const { root } = await findCheckout(path);
  return { type: 'directory', url: existsSync(join(root, '.git')) ? root : resolve(path), reference: '' };
}

export async function filesOf(environment: RenderEnvironment, track: Track, path?: string): Promise<Files> {
  const problem = specProblem(track);
  if (problem) throw new Error(problem);
  const origin = path === undefined ? originOfTrack(track) : await workingTree(path);
  const snapshot = await environment.supplier.snapshot(origin);
  return {
    revision: path === undefined ? snapshot.commit.sha : undefined,
    renderAs: (other) =>
      renderTrack(environment, other, snapshot).then(
        ({ rendering }) => rendering,
        (error: unknown) => {
          if (other === track || !(error instanceof Unavailable)) throw error;
          return unrenderable(other, error);
        },
      ),
  };
}
