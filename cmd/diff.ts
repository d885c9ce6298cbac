import { compareWithBase } from './diff/base/compare.ts';
import { type CompareFlags, compareTreeWithCluster } from './diff/compare.ts';
import type { Report } from './diff/findings.ts';
import { asData } from './diff/output/data.ts';
import { asMarkdown } from './diff/output/markdown.ts';
import { showReport } from './diff/show.ts';
import { type ClusterFlags, connect } from './shared/access/cluster.ts';
import { tell } from './shared/display/layout.ts';
import { type Format, printData } from './shared/display/output.ts';
import { print } from './shared/display/terminal.ts';
import { getTrack } from './shared/reading/tracks.ts';

interface DiffFlags extends ClusterFlags, CompareFlags {
  base?: string;
  output?: Format | 'markdown';
}

async function compare(name: string | undefined, flags: DiffFlags): Promise<Report> {
  const { base } = flags;
  if (base !== undefined) return compareWithBase(name, { ...flags, base });
  if (name === undefined)
    throw new Error('name a track to compare with the cluster, or pass --base to compare with a commit');
  const cluster = connect(flags);
  return compareTreeWithCluster(cluster, await getTrack(cluster, name), flags);
}

function exitCodeOf({ errors, changes, notCompared, encryptedFiles, restarts }: Report): number {
  if (errors.length > 0 || notCompared.some(({ isAffected }) => isAffected)) return 2;
  return [changes, notCompared, encryptedFiles, restarts].some(({ length }) => length > 0) ? 1 : 0;
}

export async function run(name: string | undefined, flags: DiffFlags): Promise<number> {
  const report = await compare(name, flags);
  if (flags.output === 'markdown') print(asMarkdown(report).split('\n'));
  else if (flags.output) printData(asData(report), flags.output);
  else showReport(report);
  for (const error of report.errors) tell('error', error);
  for (const { track, reason, isAffected } of report.notCompared)
    tell(isAffected ? 'error' : 'warning', `${track} is not compared: ${reason}`);
  for (const note of report.notes) tell('note', note);
  return exitCodeOf(report);
}
