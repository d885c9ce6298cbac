import type { Client } from '../../../internal/kube/client.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import type { Inventory } from './inventory.ts';

/** One cluster, as the engine sees it. The controller fills it from watches, and the command line from lists. */
export interface Cluster {
  /** It has the rights of the controller, or of the person. `Principal.clientFrom` gives an account's. */
  client: Client;
  catalog: Catalog;
  inventory: Inventory;
}
