// Turns Alerts and their Providers into a track's receivers.
import { NOTIFY_EVENTS } from '../../../../api/v1alpha1/receivers.ts';
import { describe, SECRET } from '../../../../controllers/engine/index.ts';
import { at, canonicalJson, type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import { secretTextsOf } from '../../../../internal/kube/data.ts';
import { repositoryKey } from '../../../../internal/sources/git/url.ts';
import { secretWith } from '../../manifests.ts';
import { Notes } from '../../notes.ts';
import type { Context } from '../context.ts';
import type { FluxObject } from '../read/objects.ts';
import { alertSpec, readSpec } from '../read/specs.ts';
import type { Draft } from './common.ts';

const MOST_RECEIVERS = 8;
const CHATS = new Map(Object.entries({ slack: 'Slack', msteams: 'Teams', discord: 'Discord' }));
const GIT_HOSTS = new Map(
  Object.entries({
    github: 'GitHub',
    gitlab: 'GitLab',
    gitea: 'Gitea',
    bitbucket: 'Bitbucket',
    bitbucketserver: 'Bitbucket',
    azuredevops: 'AzureDevOps',
  }),
);

/** Azure DevOps and Bitbucket Data Center have other paths for SSH than for the web. */
const hostedKey = (url: string) =>
  repositoryKey(url)
    .replace('ssh.dev.azure.com', 'dev.azure.com')
    .replace(/\/(v3|_git|scm)(?=\/)/, '');

interface Receiver {
  notify: JsonObject;
  secret?: JsonObject | undefined;
  /** Set for commit statuses, which go to this repository alone. */
  repository?: string;
}

async function receiverOf(
  { objects, live }: Context,
  provider: FluxObject,
  isForErrors: boolean,
  notes: Notes,
): Promise<Receiver | undefined> {
  const { namespace, actual } = provider;
  const [type = '', secretName] = [
    stringAt(actual, 'spec', 'type'),
    stringAt(actual, 'spec', 'secretRef', 'name'),
  ];
  const stored =
    secretName === undefined
      ? undefined
      : await objects.findData({ kind: SECRET, namespace, name: secretName });
  const address =
    (live && secretTextsOf(stored).address?.trim()) || (stringAt(actual, 'spec', 'address') ?? '');
  const about = `the ${describe(provider)}`;
  const [chat, host] = [CHATS.get(type), GIT_HOSTS.get(type)];
  const unused = [
    'certSecretRef',
    'channel',
    'commitStatusExpr',
    'proxy',
    'proxySecretRef',
    'serviceAccountName',
    'username',
  ].filter((field) => at(actual, 'spec', field));
  if ((chat ?? host) && unused.length > 0)
    notes.remark(
      `${unused.join(', ')} of ${about} has no equivalent: see what docs/operating/notifications.md offers`,
    );

  const keys = Object.keys(objectAt(stored, 'data'));
  if (host && secretName && (!stored || keys.includes('token') || keys.includes('githubAppID')))
    return { notify: { type: host, secretName, secretNamespace: namespace }, repository: address };
  if (host) {
    notes.remark(`${about} (${type}) has no Secret with a token, and is not converted: name one in notify`);
    return undefined;
  }
  if (!chat || address.includes('/api/chat.postMessage') || (live && !address)) {
    notes.remark(
      `${about} (${type}) is not converted: give the tracks an incoming webhook or a Webhook in notify, or use gittrack's alert rules`,
    );
    return undefined;
  }
  const name = `${provider.name}-notify`;
  notes.remark(
    `--take-over copies the address of ${about} to the key url of the Secret ${namespace}/${name}: keep a copy of that`,
  );
  return {
    notify: {
      type: chat,
      secretName: name,
      secretNamespace: namespace,
      on: isForErrors ? undefined : [...NOTIFY_EVENTS],
    },
    secret: live && secretWith(namespace, name, { url: address }),
  };
}

async function convertAlert(
  context: Context,
  alert: FluxObject,
  drafts: Map<FluxObject, Draft>,
  notes: Notes,
) {
  const spec = readSpec(alertSpec, alert, notes, 'actual');
  if (!spec || spec.suspend) return { watched: [] };
  const isWatched = (object: FluxObject | undefined) =>
    spec.eventSources.some(
      ({ kind, name, namespace = alert.namespace, matchLabels = {} }) =>
        kind === object?.kind &&
        namespace === object.namespace &&
        (name === '*'
          ? Object.entries(matchLabels).every(
              ([key, value]) => objectAt(object.actual, 'metadata', 'labels')[key] === value,
            )
          : name === object.name),
    );
  const provider = context.objects.find({
    kind: 'Provider',
    namespace: alert.namespace,
    name: spec.providerRef.name,
  });
  if (!provider)
    notes.remark(`the Provider of the ${describe(alert)} was not found: set notify on the tracks by hand`);
  if (at(provider?.actual, 'spec', 'suspend') === true) return { watched: [] };
  const receiver = provider && (await receiverOf(context, provider, spec.eventSeverity === 'error', notes));
  const unused = (['eventMetadata', 'exclusionList', 'inclusionList', 'summary'] as const).filter(
    (field) => spec[field],
  );
  if (receiver && unused.length > 0)
    notes.remark(
      `${unused.join(', ')} of the ${describe(alert)} has no equivalent: choose the events with on, and name the cluster with --cluster-name`,
    );
  const isConcerned = ([object, { source }]: [FluxObject, Draft]) =>
    receiver?.repository === undefined
      ? isWatched(object) || isWatched(source)
      : isWatched(object) &&
        hostedKey(stringAt(source?.actual, 'spec', 'url') ?? '') === hostedKey(receiver.repository);
  return { receiver, watched: [...drafts].filter(isConcerned) };
}

/** Adds `notify` to the drafts. An alert that is lost changes nothing that is deployed, so it gives notes and no fault. */
export async function addReceivers(context: Context, drafts: Map<FluxObject, Draft>): Promise<void> {
  const receivers = new Map<FluxObject, Map<string, JsonObject>>();
  for (const alert of context.objects.all('Alert')) {
    const notes = new Notes();
    const { receiver, watched } = await convertAlert(context, alert, drafts, notes);
    const told = alert.parent
      ? [alert.parent]
      : watched.length > 0
        ? watched.map(([object]) => object)
        : [...drafts.keys()].slice(0, 1);
    for (const object of told) for (const text of notes.list()) object.notes.remark(text);
    for (const [object, draft] of watched) {
      if (!receiver || !draft.spec) continue;
      const own = (receivers.get(object) ?? new Map<string, JsonObject>()).set(
        canonicalJson(receiver.notify),
        receiver.notify,
      );
      receivers.set(object, own);
      if (own.size > MOST_RECEIVERS)
        object.notes.remark(
          `a track has at most ${MOST_RECEIVERS} receivers, so it lacks that of the ${describe(alert)}: choose in notify`,
        );
      draft.spec.notify = [...own.values()].slice(0, MOST_RECEIVERS);
      if (receiver.secret) draft.secrets = [...(draft.secrets ?? []), receiver.secret];
    }
  }
}
