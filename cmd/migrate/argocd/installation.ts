// What Argo CD keeps beside its Applications: projects, settings and credentials.
import { type JsonObject, stringAt } from '../../../internal/json.ts';
import { secretTextsOf, textsOf } from '../../../internal/kube/data.ts';
import { pluginsIn } from './plugin-definitions.ts';
import type { Application } from './schemas.ts';

export const SECRET_TYPE = 'argocd.argoproj.io/secret-type';

export interface ArgoSecret {
  name: string;
  /** `repository`, `repo-creds` or `cluster`. */
  type: string;
  data: Record<string, string | undefined>;
}

/** One Argo CD, which has all this in its own namespace. */
export class Installation {
  readonly #objects: JsonObject[];

  /** @param objects In a checkout, one may name no namespace. Of two namesakes, the first counts. */
  constructor(
    readonly namespace: string,
    objects: JsonObject[],
  ) {
    this.#objects = objects.filter(
      (one) => (stringAt(one, 'metadata', 'namespace') ?? namespace) === namespace,
    );
  }

  /** An Application may be in another namespace than the Argo CD that syncs it. */
  static of(
    { namespace }: Pick<Application, 'namespace'>,
    project: string,
    objects: JsonObject[],
  ): Installation {
    const others = objects.flatMap((one) => stringAt(one, 'metadata', 'namespace') ?? []);
    const all = [...new Set([namespace, ...others])].map((name) => new Installation(name, objects));
    const own = new Installation(namespace, objects);
    if (own.find('ConfigMap', 'argocd-cm')) return own;
    return (
      all.find((one) => one.find('AppProject', project)) ??
      all.find((one) => one.find('ConfigMap', 'argocd-cm')) ??
      own
    );
  }

  find(kind: string, name: string): JsonObject | undefined {
    return this.#objects.find((one) => one.kind === kind && stringAt(one, 'metadata', 'name') === name);
  }

  settings(name = 'argocd-cm'): Map<string, string> {
    return new Map(Object.entries(textsOf(this.find('ConfigMap', name))));
  }

  plugins(): JsonObject[] {
    return this.#objects.flatMap(pluginsIn);
  }

  secrets(): ArgoSecret[] {
    return this.#objects.flatMap((object) => {
      const type = stringAt(object, 'metadata', 'labels', SECRET_TYPE);
      if (object.kind !== 'Secret' || !type) return [];
      return { name: stringAt(object, 'metadata', 'name') ?? '', type, data: secretTextsOf(object) };
    });
  }
}
