// Reads and renders the files that an Application names.
import { CONTROLLER_NAMESPACE } from '../../../api/v1alpha1/installation.ts';
import {
  CloudLogins,
  namingSecretOf,
  type Origin,
  originOfTrack,
  readRemote,
  type Referenced,
  renderTrack,
  type Supplier,
  Unavailable,
} from '../../../controllers/engine/index.ts';
import { at, canonicalJson, type JsonObject, stringAt } from '../../../internal/json.ts';
import { selects } from '../../../internal/kube/selector.ts';
import { remembered } from '../../../internal/remember.ts';
import type { NamedCluster, Rendering } from '../../../internal/render/types.ts';
import { repositoryKey } from '../../../internal/sources/git/url.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';
import { messageOf } from '../../../internal/text.ts';
import { folderOrigin } from '../../shared/rendering.ts';
import { buildInParts } from '../builds.ts';
import { trackWith } from '../manifests.ts';
import { type Files, filesOf } from '../mentions.ts';
import type { MigrateInput } from '../unit.ts';

export class Repositories {
  readonly #snapshots = new Map<string, Promise<Snapshot>>();
  readonly #renderings = new Map<string, Promise<Rendering | Unavailable>>();
  readonly #files = new Map<string, Promise<Files | Unavailable>>();
  readonly #logins = new Map<string, Referenced>();
  readonly #supplier: Supplier = {
    referenced: ({ name }) => Promise.resolve(this.#logins.get(name)),
    snapshot: (origin) =>
      remembered(this.#snapshots, JSON.stringify(origin), () =>
        this.#fetch(origin).catch((error: unknown) => Promise.reject(new Unavailable(messageOf(error)))),
      ),
  };

  constructor(private readonly input: MigrateInput) {}

  get fetches(): boolean {
    return this.input.fetches;
  }

  /** Stands in for a Secret that only the take-over creates. */
  addLogin(name: string, data: Record<string, string>): void {
    this.#logins.set(name, {
      title: `Secret ${CONTROLLER_NAMESPACE}/${name}`,
      isSecret: true,
      data,
      version: '',
    });
  }

  /** @param spec A track's, of which only the source counts. */
  open(spec: JsonObject): Promise<Files | Unavailable> {
    return remembered(this.#files, canonicalJson(spec), () =>
      this.#supplier.snapshot(originOfTrack(trackWith(spec))).then(
        (snapshot) => filesOf(this.input.environment.sources, snapshot),
        (error: unknown) => new Unavailable(messageOf(error)),
      ),
    );
  }

  /**
   * With no repository and no chart, it renders the checkout.
   * @param registered What a generator selects its clusters from.
   */
  render(spec: JsonObject, registered: NamedCluster[] = []): Promise<Rendering | Unavailable> {
    const clusters = registered.filter(({ labels }) =>
      selects(at(spec, 'generate', 'clusters', 'selector'), labels),
    );
    return remembered(this.#renderings, canonicalJson(spec) + JSON.stringify(clusters), async () => {
      const supplier = { ...this.#supplier, clusters: () => Promise.resolve(clusters) };
      const track = trackWith(spec);
      const environment = { sources: this.input.environment.sources, supplier };
      try {
        const snapshot = await this.#supplier.snapshot(originOfTrack(track));
        const build = async (files: Snapshot) => (await renderTrack(environment, track, files)).rendering;
        const { renderer, helm, generate, subPath = '' } = track.spec;
        return await ((renderer ?? helm?.chart ?? generate)
          ? build(snapshot)
          : buildInParts(this.input.environment, snapshot, subPath, build));
      } catch (error) {
        if (error instanceof Unavailable) return error;
        throw new Error(`cannot render ${stringAt(spec, 'subPath') ?? '.'}: ${messageOf(error)}`, {
          cause: error,
        });
      }
    });
  }

  async #fetch(origin: Origin): Promise<Snapshot> {
    const { checkout, repository, environment } = this.input;
    const isNamed = !origin.type && repositoryKey(origin.url) === repositoryKey(repository ?? '');
    if (origin.url === '' || (checkout && isNamed))
      return environment.supplier.snapshot(folderOrigin(checkout?.root ?? '.'));
    if (!this.fetches)
      throw new Error('it needs files that are not in this checkout, which only --fetch downloads');
    const remote = await readRemote(
      (reference) => this.#supplier.referenced(reference),
      CloudLogins.ofPerson(),
      origin,
    );
    return environment.sources
      .fetch(remote, origin.reference, new AbortController().signal)
      .catch(namingSecretOf(origin, remote));
  }
}
