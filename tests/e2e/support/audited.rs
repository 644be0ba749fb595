//! What a manager asked of the API server, as the audit log has it.

use fleetwright_testbed::{AuditMark, AuditedRequest};

pub trait Audited {
    fn mark(&self) -> AuditMark;

    /// The requests since `mark` that concern this test.
    fn requests(&self, mark: AuditMark) -> Vec<AuditedRequest>;

    /// Waits until the manager has reacted to all that has happened.
    fn settle(&self);

    /// Without Events and dry runs.
    fn writes(&self, mark: AuditMark) -> Vec<String> {
        self.requests(mark).iter().filter(|request| request.is_write()).map(ToString::to_string).collect()
    }

    #[track_caller]
    fn assert_no_writes_since(&self, mark: AuditMark) {
        self.settle();
        assert_eq!(self.writes(mark), [""; 0]);
    }
}
