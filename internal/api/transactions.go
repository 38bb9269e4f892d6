package api

import (
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
)

// transactionAPIs leave producer ids alone: sequences are kept per partition, and a transaction is bound to its
// transactional id.
func transactionAPIs() []row {
	idOnly := fieldRoles{"TransactionalID": transactionalID}
	return []row{{
		key: kmsg.InitProducerID, max: 5, serve: handle(initProducerID), request: idOnly,
		needs: needs{transactionalID: access.Write},
	}, {
		key: kmsg.AddPartitionsToTxn, max: 3, writes: true, serve: handle(addPartitionsToTxn),
		needs:   needs{transactionalID: access.Write, topic: access.Write},
		request: fieldRoles{"TransactionalID": transactionalID, "Topics.Topic": topicName},
		reply:   fieldRoles{"Topics.Topic": topicName},
		note:    "Later versions are for brokers",
	}, {
		key: kmsg.AddOffsetsToTxn, max: 4, request: fieldRoles{"TransactionalID": transactionalID, "Group": groupID},
		needs: needs{transactionalID: access.Write, group: access.Read},
	}, {
		key: kmsg.EndTxn, max: 5, request: idOnly,
		needs: needs{transactionalID: access.Write},
	}, {
		key: kmsg.TxnOffsetCommit, max: 6, retryCode: kerr.CoordinatorLoadInProgress.Code,
		needs:   needs{transactionalID: access.Write, group: access.Read, topic: access.Read},
		request: fieldRoles{"TransactionalID": transactionalID, "Group": groupID}.with(nameOrID(), "Topics"),
		reply:   fieldRoles{}.with(nameOrID(), "Topics"),
	}, {
		key: kmsg.DescribeTransactions, max: 0,
		needs:      needs{transactionalID: access.Describe, topic: access.Describe},
		request:    fieldRoles{"TransactionalIDs": transactionalID},
		reply:      fieldRoles{"TransactionStates.TransactionalID": transactionalID, "TransactionStates.Topics.Topic": topicName},
		replyLists: map[string]string{"TransactionalIDs": "TransactionStates"},
	}, {
		key: kmsg.ListTransactions, max: 2, serve: handle(listTransactions),
		needs:   needs{transactionalID: access.Describe},
		request: fieldRoles{"StateFilters": harmless, "TransactionalIDPattern": byHandler},
		reply: fieldRoles{
			"UnknownStateFilters": harmless, "TransactionStates.TransactionalID": transactionalID,
			"TransactionStates.TransactionState": harmless,
		},
		note: "The pattern is matched against logical ids",
	}}
}

func initProducerID(x *exchange, request *kmsg.InitProducerIDRequest) (kmsg.Response, error) {
	if request.TransactionalID == nil && !x.rights.MayBeIdempotent() {
		if r := x.permit(onCluster(access.IdempotentWrite)); r != nil {
			return x.refuseAll(r)
		}
	} else if request.TransactionalID == nil {
		x.tracking.use(onCluster(access.IdempotentWrite), 0) // a producer that never writes needs it too
	}
	return x.relay(request)
}

// addPartitionsToTxn adds no partition if the client may not write to one of them, as Kafka does.
func addPartitionsToTxn(x *exchange, request *kmsg.AddPartitionsToTxnRequest) (kmsg.Response, error) {
	if _, r := x.physicalTransactionalID(request.TransactionalID); r != nil {
		return x.refuseAll(r)
	}
	removeRefused(x, "Topics", &request.Topics, func(t *kmsg.AddPartitionsToTxnRequestTopic) *event.Refusal {
		return x.permitName(access.Topic, t.Topic)
	})
	if len(x.refused) > 0 {
		removeRefused(x, "Topics", &request.Topics, func(*kmsg.AddPartitionsToTxnRequestTopic) *event.Refusal {
			return event.Refuse(kerr.OperationNotAttempted, "")
		})
	}
	return x.relay(request)
}

// listTransactions matches the client's pattern itself, against logical ids, since the broker would match physical
// ones.
func listTransactions(x *exchange, request *kmsg.ListTransactionsRequest) (kmsg.Response, error) {
	pattern := request.TransactionalIDPattern
	if pattern == nil || *pattern == "" || x.ns.config.TransactionalIDs.Whole() {
		return x.relay(request)
	}
	var re *regexp.Regexp
	if r := x.withRegexLock(func() (err error) {
		re, err = compileBounded(*pattern)
		return err
	}); r != nil {
		return x.refuseAll(r)
	}
	re.Longest() // so that a match of the whole id is found if there is one
	request.TransactionalIDPattern = nil
	reply, err := relayThen(x, request, func(reply *kmsg.ListTransactionsResponse) {
		reply.TransactionStates = slices.DeleteFunc(reply.TransactionStates, func(t kmsg.ListTransactionsResponseTransactionState) bool {
			return x.ctx.Err() != nil || !slices.Equal(re.FindStringIndex(t.TransactionalID), []int{0, len(t.TransactionalID)})
		})
	})
	if err == nil && x.ctx.Err() != nil {
		return nil, x.ctx.Err() // the matching was cut short
	}
	return reply, err
}
