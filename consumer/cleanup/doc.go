// Package cleanup deletes credentials once the object that they belong to is
// gone, typically a managed cluster's registration on a hub.
//
// A [Cleaner] reads the bus and acts on one cluster; it needs no access to the
// cluster that the events come from. It deletes only on evidence: the log's
// latest event fires a rule, and a live producer vouches that the log is
// current. It reads only the metadata of its targets.
package cleanup
