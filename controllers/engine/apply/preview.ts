// What the controller's writes would make of one resource. Every request here is a read or a dry run.
import type { ChildSpec } from '../../../api/v1alpha1/child.ts';
import { FIELD_MANAGER } from '../../../api/v1alpha1/keys.ts';
import { withValue } from '../../../internal/json-path.ts';
import { type JsonObject, objectAt, parseJson, stringAt } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import type { Catalog, ServedKind } from '../../../internal/kube/discovery.ts';
import { ApiError, hasCode } from '../../../internal/kube/errors.ts';
import { isEmpty } from '../../../internal/kube/field-set.ts';
import { controllerOf, groupOf, readMeta } from '../../../internal/kube/meta.ts';
import { apply, create, find } from '../../../internal/kube/objects.ts';
import { decodeData } from '../model/child-data.ts';
import type { Desired } from '../model/declared/desired.ts';
import { servedKindOf } from '../model/identity.ts';
import { declaresData } from '../model/lifetime/data.ts';
import type { Child } from '../model/model.ts';
import { Principal } from '../model/principal.ts';
import { explainRefusal } from '../model/refusals/explain.ts';
import { redactRefusal } from '../model/refusals/redact.ts';
import { changedFields } from '../model/resource/compare.ts';
import { afterTakeOver, guessResult, withoutAbandoned } from '../model/resource/foresee.ts';
import { entriesInVersion } from '../model/resource/ownership.ts';
import { Problem } from '../model/resource/problem.ts';
import { expires, labelled, readPolicy, specDigest, type Target } from '../model/resource/target.ts';
import { Accounts } from './accounts.ts';
import { readIntent } from './autoscalers.ts';
import { refusesDryRuns } from './dry-runs.ts';
import { editedKeysBehind, itemsWithEditedKeys } from './edited-keys.ts';
import { checkMadeByHook } from './hooks.ts';
import { IgnoredChange, requireHonoured, staysHeadless } from './ignored-changes.ts';
import { intentToCreate, preparatoryPatch } from './intent.ts';
import { callsForRecreate, checkReplacement, checkUnprotected } from './recreate.ts';

export interface Previewer {
  client: Client;
  /** With the track's service account. */
  writer: Client;
  catalog: Catalog;
  shard: string | undefined;
  /** The names of the objects that the same sync creates or changes. */
  coming: Set<string>;
}

interface Preview {
  action: 'create' | 'update' | 'recreate';
  before?: JsonObject;
  after: JsonObject;
  note?: string | undefined;
}

/** The controller could not apply this one object. The message is safe to show. */
export class Refusal extends Error {}

type Wanted = Omit<Target, 'type' | 'lacksValues' | 'digest' | 'hiddenFields'> & {
  type: ServedKind | undefined;
};

/** Only as the controller's manager does a dry run drop the fields that Git has dropped. */
const DRY_RUN = { fieldManager: FIELD_MANAGER, dryRun: true };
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
  await new Accounts(client).require(account).catch((error: unknown) => {
    if (!hasCode(error, 403)) throw error;
  });
  return writer;
}

/** Why a dry run's failure says nothing about the real write. It throws any other failure again. */
function excuseFor({ coming }: Previewer, type: ServedKind, error: unknown): string {
  if (refusesDryRuns(error)) return 'not checked, because the server refuses dry runs of it';
  if (!(error instanceof ApiError) || error.code === 0) throw error;
  const missing = /"([^"]+)" not found/.exec(error.message)?.[1];
  if (missing && coming.has(missing))
    return `not checked, because it needs ${missing}, which comes with this change`;
  if (hasCode(error, 400, 422, 500) && coming.has(`${type.plural}.${groupOf(type.apiVersion)}`))
    return NEW_KIND;
  throw error;
}

async function previewCreate(previewer: Previewer, wanted: Wanted): Promise<Preview> {
  const { type } = wanted;
  const after = intentToCreate(wanted);
  if (!type) return { action: 'create', after, note: NEW_KIND };
  const note = await apply(previewer.writer, type, after, DRY_RUN).then(
    () => undefined,
    async (error: unknown) => {
      const excuse = excuseFor(previewer, type, error);
      if (hasCode(error, 404) && error.message.startsWith('namespaces '))
        await requireValid(previewer, type, after);
      return excuse;
    },
  );
  return { action: 'create', after, note };
}

/** For an object whose namespace is yet to come. Only its validation is the same in another one. */
async function requireValid({ writer }: Previewer, type: ServedKind, object: JsonObject): Promise<void> {
  await create(
    writer,
    type,
    objectAt(withValue(object, ['metadata', 'namespace'], 'default')),
    DRY_RUN,
  ).catch((error: unknown) => {
    if (hasCode(error, 422) && /^\S+ "[^"]*" is invalid: /.test(error.message)) throw error;
  });
}

async function dryRunUpdate(
  { writer }: Previewer,
  wanted: Wanted,
  type: ServedKind,
  { live, intent, unchanged }: { live: JsonObject; intent: JsonObject; unchanged: boolean },
) {
  // A patch that precedes the apply cannot be part of its dry run, so its field is set in the result instead.
  const [field] = Object.keys(objectAt(preparatoryPatch(wanted, live), 'spec'));
  const body = field ? objectAt(withValue(intent, ['spec', field], undefined)) : intent;
  if (staysHeadless(wanted, live)) throw new IgnoredChange(['/spec/clusterIP']);
  const answer = await apply(writer, type, body, DRY_RUN);
  if (!field && !unchanged) await requireHonoured(writer, type, { live, intent, result: answer });
  const result = withoutAbandoned(live, answer);
  return field ? objectAt(withValue(result, ['spec', field], objectAt(intent, 'spec', field))) : result;
}

async function previewUpdate(
  previewer: Previewer,
  wanted: Wanted,
  before: JsonObject,
  unchanged: boolean,
): Promise<Preview> {
  const { type, object } = wanted;
  const live = afterTakeOver(before, object, unchanged ? itemsWithEditedKeys(before, object) : {});
  const intent = await readIntent(previewer.client, wanted, live);
  const guess = (action: Preview['action'], note: string, start = live) => ({
    action,
    before,
    after: guessResult(start, intent),
    note,
  });
  if (!type) return guess('update', NEW_KIND);
  try {
    return {
      action: 'update',
      before,
      after: await dryRunUpdate(previewer, wanted, type, { live, intent, unchanged }),
    };
  } catch (error) {
    const items = editedKeysBehind(error, before, object);
    if (!isEmpty(items) || entriesInVersion(before, error))
      return guess(
        'update',
        'not checked, because its managedFields must be repaired first',
        afterTakeOver(before, object, items),
      );
    if (!callsForRecreate(wanted, error)) return guess('update', excuseFor(previewer, type, error));
    await checkReplacement({ target: { ...wanted, type }, writer: previewer.writer });
    checkUnprotected(wanted, before);
    return guess('recreate', 'it is deleted first, because an immutable field changes');
  }
}

interface Known {
  child: Child | undefined;
  settled: boolean;
  /** What protects the resource, besides its manifest and the live object. */
  protection: string | undefined;
}

async function previewWanted(
  previewer: Previewer,
  wanted: Wanted,
  { child, settled }: Known,
  hook: ChildSpec['hook'],
) {
  const type = wanted.type ?? servedKindOf(previewer.catalog, wanted.identity);
  const live = type && (await find(previewer.client, type, wanted.identity));
  // A Job that the cluster removed after its end runs again only when its manifest changes.
  const hasRun = settled && child?.status.applied && expires(wanted);
  if (!live) return hasRun ? undefined : previewCreate(previewer, wanted);

  const other = controllerOf(readMeta(live));
  if (other && other.uid !== child?.meta.uid)
    throw new Refusal(
      `it is controlled by ${other.kind} ${other.name}: remove it from Git, or from that owner`,
    );
  if (hook) checkMadeByHook(live, child);
  if (hook?.replace) {
    await checkReplacement({ target: { ...wanted, type }, writer: previewer.writer }).catch(
      (error: unknown) => excuseFor(previewer, type, error),
    );
    return undefined;
  }
  if (wanted.strategy === 'never') return undefined;
  const unchanged = settled && child !== undefined && child.status.applied?.digest === specDigest(child.spec);
  const result = await previewUpdate(previewer, wanted, live, unchanged);
  return result.action === 'update' && changedFields(live, result.after).length === 0 ? undefined : result;
}

/** Undefined when the resource would stay as it is. */
export async function preview(
  previewer: Previewer,
  desired: Desired,
  known: Known,
): Promise<Preview | undefined> {
  const { identity, secret, spec } = desired;
  const manifest = secret === undefined ? decodeData(spec.data) : objectAt(parseJson(secret));
  const type = previewer.catalog.find(stringAt(manifest, 'apiVersion') ?? '', identity.kind);
  const object = labelled(manifest, identity.namespace, previewer.shard);
  const isData =
    known.child?.status.data ?? declaresData(identity, manifest, desired.manifest.generatedIn !== undefined);
  const data = isData ? 'guarded' : undefined;
  try {
    const { protection = known.protection, ...policy } = readPolicy(manifest, spec);
    return await previewWanted(
      previewer,
      { identity, type, object, protection, data, ...policy },
      known,
      spec.hook,
    );
  } catch (error) {
    const isAboutThis =
      error instanceof Problem || (error instanceof ApiError && ![0, 401].includes(error.code));
    if (!isAboutThis) throw error;
    throw new Refusal(explainRefusal(redactRefusal(error.message, manifest, desired.manifest.hidden)));
  }
}
