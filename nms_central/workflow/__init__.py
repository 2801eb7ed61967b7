"""The change workflow: proposed, approved, sent, read back, then kept or rolled back."""

from nms_central.workflow.flow import Workflow
from nms_central.workflow.journal import Saved, Unsaved

__all__ = ["Saved", "Unsaved", "Workflow"]
