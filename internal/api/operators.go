package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// operatorAPIs concern the whole cluster. They pass unmapped for a namespace that sees all of it.
func operatorAPIs() []row {
	// Topics are named so that the store's stay out of reach.
	topics := fieldRoles{"Topics.Topic": topicName}
	rows := []row{
		{
			key: kmsg.WriteTxnMarkers, max: 2, allOrNothing: true, request: fieldRoles{}.with(topics, "Markers"),
			note: "How an operator aborts a hanging transaction",
		},
		{key: kmsg.AlterReplicaLogDirs, max: 2, allOrNothing: true, request: fieldRoles{}.with(topics, "Dirs")},
		{key: kmsg.CreateDelegationToken, max: 3},
		{key: kmsg.RenewDelegationToken, max: 2},
		{key: kmsg.ExpireDelegationToken, max: 2},
		{key: kmsg.DescribeDelegationToken, max: 3},
		{key: kmsg.ElectLeaders, max: 2, request: topics, reply: topics},
		{key: kmsg.AlterPartitionAssignments, max: 1, serve: handle(reassignPartitions), note: "Judged"},
		{key: kmsg.DescribeClientQuotas, max: 1},
		{key: kmsg.AlterClientQuotas, max: 1},
		{key: kmsg.DescribeUserSCRAMCredentials, max: 0},
		{key: kmsg.AlterUserSCRAMCredentials, max: 0, replyLists: map[string]string{"Deletions": "Results", "Upsertions": "Results"}},
		{key: kmsg.DescribeQuorum, max: 2, serve: handle(describeQuorum), note: "Without the controllers' addresses"},
		{key: kmsg.UpdateFeatures, max: 2, replyLists: map[string]string{"FeatureUpdates": "Results"}},
		{key: kmsg.UnregisterBroker, max: 0},
		{key: kmsg.AddRaftVoter, max: 1},
		{key: kmsg.RemoveRaftVoter, max: 0},
		{key: kmsg.UnregisterController, max: 0},
	}
	for i := range rows {
		rows[i].audience, rows[i].needs = operators, needs{topic: nothing}
	}
	return rows
}

func reassignPartitions(x *exchange, request *kmsg.AlterPartitionAssignmentsRequest) (kmsg.Response, error) {
	return judgeAndRelay(x, request, &request.Topics, x.review().Reassignments(request))
}

func describeQuorum(x *exchange, request *kmsg.DescribeQuorumRequest) (kmsg.Response, error) {
	return relayThen(x, request, func(reply *kmsg.DescribeQuorumResponse) {
		for i := range reply.Nodes {
			reply.Nodes[i].Listeners = nil
		}
	})
}

// hiddenAPIs are for brokers and controllers, or, as with telemetry, have no place for a namespace. Envelope wraps
// any request under a principal of the sender's choice.
func hiddenAPIs() []row {
	var rows []row
	for key, version := range map[kmsg.Key]int16{
		kmsg.LeaderAndISR: 7, kmsg.StopReplica: 4, kmsg.UpdateMetadata: 8, kmsg.ControlledShutdown: 3,
		kmsg.Vote: 2, kmsg.BeginQuorumEpoch: 1, kmsg.EndQuorumEpoch: 1, kmsg.AlterPartition: 3, kmsg.Envelope: 0,
		kmsg.FetchSnapshot: 1, kmsg.BrokerRegistration: 4, kmsg.BrokerHeartbeat: 2, kmsg.AllocateProducerIDs: 0,
		kmsg.ControllerRegistration: 0, kmsg.AssignReplicasToDirs: 0, kmsg.UpdateRaftVoter: 0,
		kmsg.InitializeShareGroupState: 0, kmsg.ReadShareGroupState: 0, kmsg.WriteShareGroupState: 1,
		kmsg.DeleteShareGroupState: 0, kmsg.ReadShareGroupStateSummary: 1,
		kmsg.GetTelemetrySubscriptions: 0, kmsg.PushTelemetry: 0,
	} {
		rows = append(rows, row{key: key, max: version, audience: nobody})
	}
	return rows
}
