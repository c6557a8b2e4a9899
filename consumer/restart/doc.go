// Package restart rolls the workloads that use a changed Secret or ConfigMap.
//
// A workload opts in with the annotation secretbus.io/restart, or is named by a
// [Rule]. A roll is one patch of its pod template, which also records the
// change rolled for, so a backlog is one roll and a repeated event is none.
package restart
