// The kinds whose deletion destroys more than a revert brings back.
import { CRD, groupKind, type Identity, NAMESPACE } from '../identity.ts';

type Kind = Pick<Identity, 'group' | 'kind'>;

export const CLAIM = 'PersistentVolumeClaim';

/** Kubernetes' own. Whatever owns one of these holds data too. */
export const isStorageKind = (kind: Kind) =>
  [NAMESPACE, CRD, 'PersistentVolume', CLAIM].includes(groupKind(kind));

/** By API group. */
const OPERATOR_KINDS = new Map(
  Object.entries({
    'acid.zalan.do': 'postgresql',
    'app.redislabs.com': 'RedisEnterpriseCluster RedisEnterpriseDatabase',
    'apps.kubeblocks.io': 'Cluster',
    'atlas.mongodb.com': 'AtlasDeployment AtlasProject',
    'cassandra.datastax.com': 'CassandraDatacenter',
    'cdi.kubevirt.io': 'DataVolume',
    'ceph.rook.io': 'CephBlockPool CephCluster CephFilesystem CephObjectStore',
    'clickhouse.altinity.com': 'ClickHouseInstallation',
    'cluster.redpanda.com': 'Redpanda Topic',
    'cluster.x-k8s.io': 'Cluster',
    'crdb.cockroachlabs.com': 'CrdbCluster',
    'databases.spotahome.com': 'RedisFailover',
    'dragonflydb.io': 'Dragonfly',
    'elasticsearch.k8s.elastic.co': 'Elasticsearch',
    'jetstream.nats.io': 'KeyValue ObjectStore Stream',
    'k8s.mariadb.com': 'Database MariaDB',
    'k8ssandra.io': 'K8ssandraCluster',
    'kafka.strimzi.io': 'Kafka KafkaNodePool KafkaTopic',
    'kubedb.com': 'Elasticsearch Kafka MariaDB MongoDB MySQL Postgres Redis',
    'longhorn.io': 'Volume',
    'minio.min.io': 'Tenant',
    'moco.cybozu.com': 'MySQLCluster',
    'mongodb.com': 'MongoDB',
    'mongodbcommunity.mongodb.com': 'MongoDBCommunity',
    'mysql.oracle.com': 'InnoDBCluster',
    'objectbucket.io': 'ObjectBucket ObjectBucketClaim',
    'objectstorage.k8s.io': 'Bucket BucketClaim',
    'opensearch.opster.io': 'OpenSearchCluster',
    'pgv2.percona.com': 'PerconaPGCluster',
    'pingcap.com': 'TidbCluster',
    'planetscale.com': 'VitessCluster',
    'platform.confluent.io': 'Kafka KafkaTopic',
    'postgres-operator.crunchydata.com': 'PostgresCluster',
    'postgresql.cnpg.io': 'Cluster Database',
    'ps.percona.com': 'PerconaServerMySQL',
    'psmdb.percona.com': 'PerconaServerMongoDB',
    'pxc.percona.com': 'PerconaXtraDBCluster',
    'rabbitmq.com': 'Queue RabbitmqCluster SuperStream Vhost',
    'redis.redis.opstreelabs.in': 'Redis RedisCluster RedisReplication',
    'scylla.scylladb.com': 'ScyllaCluster',
    'snapshot.storage.k8s.io': 'VolumeSnapshot VolumeSnapshotContent',
    'stackgres.io': 'SGCluster SGShardedCluster',
  }).map(([group, kinds]) => [group, kinds.split(' ')]),
);

/** Crossplane, AWS Controllers for Kubernetes, Config Connector and Azure Service Operator have thousands of kinds. */
const CLOUD_GROUP = /\.(upbound\.io|crossplane\.io|services\.k8s\.aws|cnrm\.cloud\.google\.com|azure\.com)$/;
const CLOUD_KIND =
  /((?<!Service)Account|Bucket|Cluster|Container|CryptoKey|Database|Dataset|Disk|FileSystem|Instance|^Key|Queue|Redis|ReplicationGroup|Repository|ResourceGroup|Server|Snapshot|Stream|(?<!Route)Table|Topic|Vault|Volume)$/;

export function isDataKind({ group, kind }: Kind): boolean {
  return (
    isStorageKind({ group, kind }) ||
    (OPERATOR_KINDS.get(group)?.includes(kind) ?? (CLOUD_GROUP.test(group) && CLOUD_KIND.test(kind)))
  );
}
