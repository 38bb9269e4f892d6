package governance_test

import "testing"

// runScenarios runs what must hold over any cluster. Brokers 1 and 2 exist in each.
func runScenarios(t *testing.T, bootstrap string) {
	for _, scenario := range []struct {
		name string
		run  func(t *testing.T, bootstrap string)
	}{
		{"auto-creation cannot skip the rules", autoCreationCannotSkipTheRules},
		{"auto_create deny creates nothing", autoCreateDenyCreatesNothing},
		{"a framework's topics are created as it asks", aFrameworksTopicsAreCreatedAsItAsks},
		{"each topic of a request has its own answer", eachTopicOfARequestHasItsOwnAnswer},
		{"defaults and assignments are judged", defaultsAndAssignmentsAreJudged},
		{"on_conflict decides what is stored", onConflictDecidesWhatIsStored},
		{"the whole logical name is matched", theWholeLogicalNameIsMatched},
		{"rules are not undone after creation", rulesAreNotUndoneAfterCreation},
		{"a plan's values outlive a deletion or a replacement", aPlansValuesOutliveADeletionOrAReplacement},
		{"no alter gives an older topic its plan", noAlterGivesAnOlderTopicItsPlan},
		{"a deletion that is not carried out is no change", aDeletionThatIsNotCarriedOutIsNoChange},
		{"only an enforced plan's values are described as defaults", onlyAnEnforcedPlansValuesAreDescribedAsDefaults},
		{"list edits start from the effective value", listEditsStartFromTheEffectiveValue},
		{"each resource of an alter has its own answer", eachResourceOfAnAlterHasItsOwnAnswer},
		{"a legacy topic is repaired step by step", aLegacyTopicIsRepairedStepByStep},
		{"changes in quick succession see each other", changesInQuickSuccessionSeeEachOther},
		{"concurrent changes do not combine into a violation", concurrentChangesDoNotCombineIntoAViolation},
		{"a topic or key given twice is refused", aTopicOrKeyGivenTwiceIsRefused},
		{"each decision is reported once", eachDecisionIsReportedOnce},
		{"audit mode changes and refuses nothing", auditModeChangesAndRefusesNothing},
		{"a partitioner rule pins the partition count", aPartitionerRulePinsThePartitionCount},
		{"delete deny keeps topics and records", deleteDenyKeepsTopicsAndRecords},
		{"delete rules judge topics and records", deleteRulesJudgeTopicsAndRecords},
		{"another spelling is no way round", anotherSpellingIsNoWayRound},
		{"another key is no way round", anotherKeyIsNoWayRound},
		{"a policy's frameworks lift that policy alone", aPolicysFrameworksLiftThatPolicyAlone},
		{"a baselined topic moves in steps", aBaselinedTopicMovesInSteps},
		{"reassignment keeps the replication factor in bounds", reassignmentKeepsTheReplicationFactorInBounds},
		{"quotas are exact under concurrent creates", quotasAreExactUnderConcurrentCreates},
		{"quotas count growth and free what is deleted", quotasCountGrowthAndFreeWhatIsDeleted},
		{"a replica counts what another has added since its own change", aReplicaCountsWhatAnotherHasAddedSinceItsOwnChange},
		{"the reply to an auto-creation names no leader yet", theReplyToAnAutoCreationNamesNoLeaderYet},
		{"a governed dead-letter topic must exist", aGovernedDeadLetterTopicMustExist},
		{"a topic that the broker auto-creates is reported once", aTopicThatTheBrokerAutoCreatesIsReportedOnce},
	} {
		t.Run(scenario.name, func(t *testing.T) { scenario.run(t, bootstrap) })
	}
}

func TestOverKfake(t *testing.T) { runScenarios(t, fakeCluster(t).Bootstrap()) }
