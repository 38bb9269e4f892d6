package api

import (
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// transactionAPIs leave producer ids alone: sequences are kept per partition, and a transaction is bound to its
// transactional id.
func transactionAPIs() []row {
	idOnly := fieldRoles{"TransactionalID": transactionalID}
	return []row{{
		key: kmsg.InitProducerID, max: 5, request: idOnly,
	}, {
		key: kmsg.AddPartitionsToTxn, max: 3, writes: true,
		request: fieldRoles{"TransactionalID": transactionalID, "Topics.Topic": topicName},
		reply:   fieldRoles{"Topics.Topic": topicName},
		note:    "Later versions are for brokers",
	}, {
		key: kmsg.AddOffsetsToTxn, max: 4, request: fieldRoles{"TransactionalID": transactionalID, "Group": groupID},
	}, {
		key: kmsg.EndTxn, max: 5, request: idOnly,
	}, {
		key: kmsg.TxnOffsetCommit, max: 6, retryCode: kerr.CoordinatorLoadInProgress.Code,
		request: fieldRoles{"TransactionalID": transactionalID, "Group": groupID}.with(nameOrID(), "Topics"),
		reply:   fieldRoles{}.with(nameOrID(), "Topics"),
	}, {
		key: kmsg.DescribeTransactions, max: 0,
		request:    fieldRoles{"TransactionalIDs": transactionalID},
		reply:      fieldRoles{"TransactionStates.TransactionalID": transactionalID, "TransactionStates.Topics.Topic": topicName},
		replyLists: map[string]string{"TransactionalIDs": "TransactionStates"},
	}, {
		key: kmsg.ListTransactions, max: 2, serve: handle(listTransactions),
		request: fieldRoles{"StateFilters": harmless, "TransactionalIDPattern": byHandler},
		reply: fieldRoles{
			"UnknownStateFilters": harmless, "TransactionStates.TransactionalID": transactionalID,
			"TransactionStates.TransactionState": harmless,
		},
		note: "The pattern is matched against logical ids",
	}}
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
