// The apply of one resource as a dry run, for spec.validation and for a diff. It sends no write.
import { AS_US } from '../../../api/v1alpha1/keys.ts';
import { withValue } from '../../../internal/json-path.ts';
import { at, type JsonObject, objectAt, stringAt } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import type { Catalog, ServedKind } from '../../../internal/kube/discovery.ts';
import { ApiError, hasCode, ifForbidden } from '../../../internal/kube/errors.ts';
import { groupOf, readMeta } from '../../../internal/kube/meta.ts';
import { apply, find } from '../../../internal/kube/objects.ts';
import { declaredObject, type Desired } from '../model/declared/desired.ts';
import { liveHiddenFieldsOf } from '../model/hidden-fields.ts';
import { servedKindOf } from '../model/identity.ts';
import { declaresData } from '../model/lifetime/data.ts';
import type { Child } from '../model/model.ts';
import { Principal } from '../model/principal.ts';
import { changedFields } from '../model/resource/compare.ts';
import { asProblem, Problem } from '../model/resource/problem.ts';
import { expires, labelled, readPolicy, specDigest } from '../model/resource/target.ts';
import { Accounts } from './accounts.ts';
import { applyToExisting } from './apply.ts';
import { refusesDryRuns } from './dry-runs.ts';
import { dryRunRequests, guessedRequests, type Guesser } from './foresee.ts';
import { intentToCreate } from './intent.ts';
import { checkReplacement } from './recreate.ts';
import { type Apply, dryRunCreate } from './requests.ts';
import { repairFor, update } from './update.ts';

export interface Previewer extends Guesser {
  /** With the track's service account. Unset for someone who may send no dry run, and gets a guess. */
  writer: Client | undefined;
  catalog: Catalog;
  shard: string | undefined;
  /** The names of the objects that the same sync creates or changes. */
  coming: ReadonlySet<string>;
}

export interface Known {
  child: Child | undefined;
  /** Its child already says what Git says. */
  settled: boolean;
  /** What protects the resource, besides its manifest and the live object. */
  protection: string | undefined;
}

interface Preview {
  action: 'create' | 'update' | 'recreate';
  before?: JsonObject;
  after: JsonObject;
  note?: string | undefined;
}

const NEW_KIND = 'not checked, because its CRD comes with this change';

export async function writerFor(client: Client, principal: Principal): Promise<Client> {
  const { account } = principal;
  if (account === undefined) return client;
  const writer = principal.clientFrom(client);
  await writer.send({ method: 'GET', path: '/version' }).catch((error: unknown) => {
    if (!hasCode(error, 403)) throw error;
    throw new Error(
      `the track applies as the ServiceAccount ${account}, so diff needs the right to impersonate it`,
    );
  });
  // Someone who may act as an account need not be able to read it.
  await new Accounts(client).require(account).catch(ifForbidden(undefined));
  return writer;
}

/** Why a dry run's failure says nothing about the real write. It throws any other failure again. */
function excuseFor({ coming }: Previewer, type: ServedKind | undefined, error: unknown): string {
  if (refusesDryRuns(error)) return 'not checked, because the server refuses dry runs of it';
  if (!(error instanceof ApiError) || error.code === 0) throw error;
  const missing = /"([^"]+)" not found/.exec(error.message)?.[1];
  if (missing && coming.has(missing))
    return `not checked, because it needs ${missing}, which comes with this change`;
  if (type && hasCode(error, 400, 422, 500) && coming.has(`${type.plural}.${groupOf(type.apiVersion)}`))
    return NEW_KIND;
  throw error;
}

async function previewCreate(
  previewer: Previewer,
  { target }: Apply,
  type: ServedKind | undefined,
): Promise<Preview> {
  const { writer } = previewer;
  const created = { action: 'create', after: intentToCreate(target) } as const;
  if (!writer) return created;
  if (!type) return { ...created, note: NEW_KIND };
  try {
    await apply(writer, type, created.after, { ...AS_US, dryRun: true });
    return created;
  } catch (error) {
    const note = excuseFor(previewer, type, error);
    if (hasCode(error, 404) && error.message.startsWith('namespaces '))
      await requireValid(writer, type, created.after);
    return { ...created, note };
  }
}

/** For an object whose namespace is yet to come. Only its validation is the same in another one. */
async function requireValid(writer: Client, type: ServedKind, object: JsonObject): Promise<void> {
  await dryRunCreate(writer, type, objectAt(withValue(object, ['metadata', 'namespace'], 'default'))).catch(
    (error: unknown) => {
      if (hasCode(error, 422) && /^\S+ "[^"]*" is invalid: /.test(error.message)) throw error;
    },
  );
}

async function previewUpdate(
  previewer: Previewer,
  guessed: Apply,
  type: ServedKind | undefined,
  before: JsonObject,
): Promise<Preview | undefined> {
  const { target, hook } = guessed;
  const { writer } = previewer;
  const dryRun =
    writer && type ? { ...guessed, requests: dryRunRequests(guessed, writer, type, before) } : guessed;
  const changed = (after: JsonObject, note?: string): Preview | undefined =>
    changedFields(before, after).length > 0 ? { action: 'update', before, after, note } : undefined;
  try {
    const after = await applyToExisting(dryRun, before);
    if (hook) return undefined;
    if (at(after, 'metadata', 'uid') === readMeta(before).uid)
      return changed(after, writer && !type ? NEW_KIND : undefined);
    const note = 'it is deleted first, because an immutable field changes';
    return { action: 'recreate', before, after: await update(guessed, before), note };
  } catch (error) {
    // What is in the way is about to go or end.
    if (error instanceof Problem && error.nature === 'waiting') {
      await checkReplacement(dryRun).catch((refusal: unknown) => excuseFor(previewer, type, refusal));
      return { action: 'create', after: intentToCreate(target), note: error.message };
    }
    const managedFields = repairFor(target, before, error);
    const note = managedFields
      ? 'not checked, because its managedFields must be repaired first'
      : excuseFor(previewer, type, error);
    const start = managedFields
      ? await guessed.requests.patch(before, { metadata: { managedFields } })
      : before;
    return changed(await update(guessed, start), note);
  }
}

/**
 * Undefined when the resource would stay as it is. It rejects with a Problem where the controller could not apply it.
 * @param read Set by a caller that has read the resource already.
 */
export async function preview(
  previewer: Previewer,
  desired: Desired,
  { child, settled, ...around }: Known,
  read?: { live: JsonObject | undefined },
): Promise<Preview | undefined> {
  const { client, catalog, shard } = previewer;
  const { identity, spec } = desired;
  const manifest = declaredObject(desired);
  const { protection = around.protection, ...policy } = readPolicy(manifest, spec);
  const isData =
    child?.status.data ?? declaresData(identity, manifest, desired.manifest.generatedIn !== undefined);
  const object = labelled(manifest, identity.namespace, shard);
  const target: Apply['target'] = {
    identity,
    object,
    protection,
    data: isData ? 'guarded' : undefined,
    ...policy,
  };
  const applied = settled ? child?.status.applied : undefined;
  const isUnchanged = child !== undefined && applied?.digest === specDigest(child.spec);
  const guessed = {
    target,
    child,
    hook: spec.hook,
    isUnchanged,
    requests: guessedRequests(previewer, target),
  };
  const type = catalog.find(stringAt(manifest, 'apiVersion') ?? '', identity.kind);
  const served = type ?? servedKindOf(catalog, identity);
  const refuse = (before?: JsonObject) => (error: unknown) => {
    // These say nothing about this object.
    if (hasCode(error, 0, 401)) throw error;
    return asProblem(
      'ErrorUpdatingChild',
      { object, hiddenFields: [...(desired.manifest.hidden ?? []), ...liveHiddenFieldsOf(child)] },
      before,
    )(error);
  };
  const before = read ? read.live : served && (await find(client, served, identity).catch(refuse()));
  if (before) return previewUpdate(previewer, guessed, type, before).catch(refuse(before));
  // A Job that the cluster removed after its end runs again only when its manifest changes.
  return applied && expires(target) ? undefined : previewCreate(previewer, guessed, type).catch(refuse());
}
