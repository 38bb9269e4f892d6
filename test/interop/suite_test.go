//go:build interop

package interop

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func TestKafka4(t *testing.T) {
	// Members of the newer kinds of group learn of their partitions by heartbeat, by default every 5 s.
	properties := map[string]string{"group.streams.num.standby.replicas": "1", "group.streams.initial.rebalance.delay.ms": "0"}
	for _, kind := range []string{"consumer", "share", "streams"} {
		properties["group."+kind+".heartbeat.interval.ms"] = "500"
		properties["group."+kind+".min.heartbeat.interval.ms"] = "500"
	}
	startSharedCluster(t, harness.KafkaOptions{Brokers: 3, Properties: properties}).run(t,
		streamsCountsRightInTwoNamespaces,
		connectRunsAConnector,
		toolsMeetTheNamingRule,
		toolsSeeOnlyLogicalNames,
		aPlanWinsOverTheClient,
		declarativeToolsConverge,
		twoNamespacesUseTheSameNames,
		everyAcksAndCodecIsStoredAsSent,
		aTransactionOutlivesTheGateway,
		shareConsumersAcknowledge,
		regexesMatchAsOnAPrivateCluster,
		aliasesRenameAndShare,
		aSharedTopicStaysItsOwners,
		serializersKeepToTheirNamespace,
		clientsWaitAtAFenceAndGoOn,
		aTeamMovesToAnotherCluster,
		aRoleAllowsItsWorkAndNoMore,
		reportsKnowEachClientAndSuggestItsGrants,
		reportsOutliveAKilledReplica,
		aRegexConsumerFollowsItsRights,
		aclToolsKeepToTheirNamespace,
		streamsRunsOnADescriptorsGrants,
		nothingIsLostWhileLeadersMove,
		paddedLengthsInFetch12AreRead,
		refusalsReachTheApplication,
		rulesOnClientsReachTheApplication,
		murmur2RefusesOtherPartitioners,
		eachHashAgreesWithItsClients,
		growthRefusesNoCorrectProducer,
		aRefusedBatchLosesNoAcknowledgedRecord,
		aRefusedBatchLeavesTransactionsAtomic,
	)
}

func TestKafka3(t *testing.T) {
	startSharedCluster(t, harness.KafkaOptions{Version: harness.Kafka3}).run(t,
		toolsMeetTheNamingRule,
		twoNamespacesUseTheSameNames,
	)
}

// run makes each function a parallel subtest under its own name.
func (s *sharedCluster) run(t *testing.T, tests ...func(*testing.T, *sharedCluster)) {
	for _, test := range tests {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}
