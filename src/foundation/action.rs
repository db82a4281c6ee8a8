//! Callbacks that compiled code supplies as a selector or a block.

use super::raw::Performable;
use super::require_non_nil;
use crate::ext::send::{Block, HeapBlock};
use crate::{Object, Result, Retained};

/// The parameter type for [`Action::from_block`].
pub type ActionBlock = Option<Retained<Block<Retained>>>;

/// The callback of a timer or a notification observer: a selector or a block.
pub enum Action {
    Send(Performable),
    Call(HeapBlock<Retained>),
}

impl Action {
    pub fn from_selector(sel: Performable) -> Result<Action> {
        sel.require_non_null().map(Action::Send)
    }

    pub fn from_block(block: Option<&Block<Retained>>) -> Result<Action> {
        HeapBlock::new(require_non_nil(block, "the block")?).map(Action::Call)
    }

    pub fn invoke(&self, target: &Object, argument: &Object) -> Result<()> {
        match self {
            Action::Call(block) => block.call(argument),
            Action::Send(sel) => sel.perform(target, Some(argument)),
        }
    }
}
