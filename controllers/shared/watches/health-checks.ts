// The health rules for all tracks, from the ConfigMap that --health-checks names.
import * as z from 'zod';
import { healthExpressions } from '../../../api/v1alpha1/spec/overrides.ts';
import { faultIn, type HealthCheck } from '../../../internal/health/expressions.ts';
import { type JsonObject, objectAt } from '../../../internal/json.ts';
import { CONFIG_MAPS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import type { Discovery } from '../../../internal/kube/discovery.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { groupOf, keyOf, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { parseObject } from '../../../internal/render/manifests/yaml.ts';
import type { Log } from '../../../internal/runtime/log.ts';
import { messageOf, printable, truncate } from '../../../internal/text.ts';
import { groupKind, type Identity, SECRET } from '../../engine/index.ts';

const LONGEST_RULE = 4096;

export interface HealthChecksSource {
  namespace: string;
  name: string;
}

interface Rules {
  meta: Meta;
  byKey: Map<string, HealthCheck>;
}

const keysFor = (type: Pick<Identity, 'group' | 'kind'>) => [groupKind(type), type.group];

function parseRule(text: unknown): HealthCheck {
  if (typeof text !== 'string' || text.length > LONGEST_RULE)
    throw new Error(`it has over ${LONGEST_RULE} characters`);
  const { data, error } = z.strictObject(healthExpressions.shape).safeParse(parseObject(text));
  if (error)
    throw new Error(error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '));
  const fault = faultIn(data);
  if (fault) throw new Error(fault);
  return data;
}

/** A bad rule concerns only its own kind, which is then not called healthy. */
function readRules(object: JsonObject): Rules {
  const meta = readMeta(object);
  const rules = Object.entries(objectAt(object, 'data')).map(([key, text]): [string, HealthCheck] => {
    try {
      if (key === SECRET) throw new Error("it could spell out a Secret's values");
      return [key, parseRule(text)];
    } catch (error) {
      const why = truncate(printable(messageOf(error)), 400);
      return [key, { invalid: `the health check ${key} in ConfigMap ${keyOf(meta)} is not valid: ${why}` }];
    }
  });
  return { meta, byKey: new Map(rules) };
}

export class ClusterHealthChecks {
  /** Each is called when the rules have changed. */
  readonly listeners: (() => void)[] = [];
  #rules: Rules | undefined;

  constructor(
    private readonly client: Client,
    private readonly log: Log,
  ) {}

  of(identity: Identity | undefined): HealthCheck | undefined {
    if (!this.#rules || !identity || groupKind(identity) === SECRET) return undefined;
    const { byKey } = this.#rules;
    return keysFor(identity)
      .map((key) => byKey.get(key))
      .find(Boolean);
  }

  /** Watches until the signal aborts. Resolves when the rules are known, and rejects when that is forbidden. */
  follow(source: HealthChecksSource, discovery: Discovery, signal: AbortSignal): Promise<void> {
    const title = `ConfigMap ${keyOf(source)} of --health-checks`;
    const warnOfAbsence = () =>
      this.log.warn(`The ${title} does not exist, so no rules for all tracks apply`);
    return new Promise((resolve, reject) => {
      const informer: Informer<Rules> = new Informer(this.client, {
        type: CONFIG_MAPS,
        namespace: source.namespace,
        fieldSelector: `metadata.name=${source.name}`,
        read: readRules,
        onChange: (_before, after) => {
          this.#rules = after;
          if (after) this.#logFaults(after, discovery);
          else warnOfAbsence();
          for (const listener of this.listeners) listener();
        },
        onState: () => {
          const { failure, synced } = informer;
          if (!synced && hasCode(failure, 403))
            reject(new Error(`Cannot read the ${title}: ${failure.message}`));
          else if (failure) this.log.warn(`Cannot watch the ${title}, and retrying: ${failure.message}`);
          else if (!this.#rules) warnOfAbsence();
          if (synced) resolve();
        },
      });
      if (signal.aborted) return resolve();
      signal.addEventListener('abort', () => {
        informer.stop();
        resolve();
      });
      void informer.run();
    });
  }

  #logFaults({ meta, byKey }: Rules, { catalog }: Discovery): void {
    const served = new Set(
      catalog.kinds.flatMap(({ apiVersion, kind }) => keysFor({ group: groupOf(apiVersion), kind })),
    );
    for (const [key, { invalid }] of byKey) {
      if (invalid) this.log.error(`Nothing that it covers counts as healthy, because ${invalid}`);
      else if (!served.has(key))
        this.log.warn(
          `The health check ${key} in ConfigMap ${keyOf(meta)} names no kind or group that the cluster serves now: write Kind.group, such as Database.example.com`,
        );
    }
  }
}
