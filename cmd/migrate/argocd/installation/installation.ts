// What Argo CD keeps beside its Applications: projects, settings and credentials.
import { type JsonObject, stringAt } from '../../../../internal/json.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { secretTextsOf, textsOf } from '../../../../internal/kube/data.ts';
import { remembered } from '../../../../internal/remember.ts';
import { pluginsIn } from './plugin-definitions.ts';
import { IMAGE_UPDATER, textsAt } from '../schemas.ts';

export const SECRET_TYPE = 'argocd.argoproj.io/secret-type';

export interface ArgoSecret {
  name: string;
  /** `repository`, `repo-creds` or `cluster`. */
  type: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  data: Record<string, string | undefined>;
}

const namespaceOf = (object: JsonObject) => stringAt(object, 'metadata', 'namespace');
const keyOf = (object: JsonObject) =>
  `${stringAt(object, 'kind') ?? ''}/${stringAt(object, 'metadata', 'name') ?? ''}`;

/** One Argo CD, which has all this in its own namespace. */
export class Installation {
  readonly #byKey: Map<string, JsonObject>;
  readonly #texts = new Map<string, Map<string, string>>();
  readonly projects: JsonObject[];
  readonly plugins: JsonObject[];
  readonly secrets: ArgoSecret[];

  /** @param objects Of two namesakes, the first counts. */
  constructor(
    readonly namespace: string,
    objects: JsonObject[],
  ) {
    this.#byKey = new Map(objects.toReversed().map((one) => [keyOf(one), one]));
    this.projects = objects.filter(({ kind }) => kind === 'AppProject');
    this.plugins = objects.flatMap(pluginsIn);
    this.secrets = objects.flatMap((object) => {
      const name = stringAt(object, 'metadata', 'name') ?? '';
      const [labels, annotations] = [textsAt(object, 'labels'), textsAt(object, 'annotations')];
      const type = labels[SECRET_TYPE];
      return object.kind === 'Secret' && type
        ? { name, type, labels, annotations, data: secretTextsOf(object) }
        : [];
    });
  }

  find(kind: string, name: string): JsonObject | undefined {
    return this.#byKey.get(`${kind}/${name}`);
  }

  settings(name = 'argocd-cm'): Map<string, string> {
    return remembered(
      this.#texts,
      name,
      () => new Map(Object.entries(textsOf(this.find('ConfigMap', name)))),
    );
  }
}

/** The AppProjects, ImageUpdaters, ConfigMaps and Secrets of every Argo CD. In a checkout, one may name no namespace. */
export class Settings {
  readonly #installations = new Map<string, Installation>();
  readonly #imageUpdaters = new Map<string, JsonObject[]>();
  /** The namespace of the first object of each kind and name. */
  #homes: Map<string, string | undefined> | undefined;
  #namespaces = new Set<string | undefined>();

  /** @param objects Of two namesakes, the first counts. */
  constructor(private readonly objects: JsonObject[]) {}

  /** It only grows. */
  get size(): number {
    return this.objects.length;
  }

  /** It goes before its namesakes. */
  add(object: JsonObject): void {
    this.objects.unshift(object);
    this.#installations.clear();
    this.#imageUpdaters.clear();
    this.#homes = undefined;
  }

  /** An Application may be in another namespace than the Argo CD that syncs it. */
  installationFor(namespace: string, project: string): Installation {
    if (!this.#homes) {
      this.#homes = new Map(this.objects.toReversed().map((one) => [keyOf(one), namespaceOf(one)]));
      this.#namespaces = new Set(this.objects.map(namespaceOf));
    }
    const keys = [`AppProject/${project}`, 'ConfigMap/argocd-cm'];
    const key = keys.find((one) => this.#homes?.has(one));
    const home = (key && this.#homes.get(key)) ?? namespace;
    const own = this.#namespaces.has(namespace) ? this.#in(namespace) : undefined;
    return own && (own.find('ConfigMap', 'argocd-cm') ?? own.find('AppProject', project))
      ? own
      : this.#in(home);
  }

  /** Those for the Applications of a namespace. Only the first releases had `spec.namespace`. */
  imageUpdatersFor(namespace: string): JsonObject[] {
    const isFor = (one: JsonObject) =>
      one.kind === IMAGE_UPDATER.kind &&
      (stringAt(one, 'spec', 'namespace') ?? namespaceOf(one) ?? namespace) === namespace;
    return remembered(this.#imageUpdaters, namespace, () =>
      groupBy(this.objects.filter(isFor), keyOf).map(([first]) => first),
    );
  }

  #in(namespace: string): Installation {
    const isThere = (one: JsonObject) => (namespaceOf(one) ?? namespace) === namespace;
    return remembered(
      this.#installations,
      namespace,
      () => new Installation(namespace, this.objects.filter(isThere)),
    );
  }
}
