//! The sequential model: the semantics of each call in the absence of concurrency.

use std::{iter, mem};

use super::{MAX_CLASSES, MAX_SELECTORS, MethodKey, Op, Reply, Setup};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Model {
    parents: [Option<u8>; MAX_CLASSES],
    methods: [[Option<u16>; MAX_SELECTORS]; MAX_CLASSES],
}

impl Model {
    pub fn new(setup: &Setup) -> Self {
        let mut model = Self::default();
        for (index, class) in setup.classes.iter().enumerate() {
            (model.parents[index], model.methods[index]) = (class.parent, class.methods);
        }
        model
    }

    fn own_method_mut(&mut self, key: MethodKey) -> &mut Option<u16> {
        &mut self.methods[usize::from(key.class)][usize::from(key.sel)]
    }

    fn resolve_method(&self, key: MethodKey) -> Option<u16> {
        iter::successors(Some(key.class), |&class| self.parents[usize::from(class)])
            .find_map(|class| self.methods[usize::from(class)][usize::from(key.sel)])
    }

    pub fn apply_op(&mut self, op: Op) -> Reply {
        let number = match op {
            Op::Send(key) | Op::Lookup(key) => self.resolve_method(key),
            Op::Get(key) => *self.own_method_mut(key),
            Op::Replace(key, imp) | Op::Set(key, imp) => self.own_method_mut(key).replace(imp),
            Op::Responds(key) => return Reply::Bool(self.resolve_method(key).is_some()),
            Op::Add(key, imp) => {
                let was_absent = self.own_method_mut(key).is_none();
                self.own_method_mut(key).get_or_insert(imp);
                return Reply::Bool(was_absent);
            }
            Op::Exchange(a, b) => {
                let first = *self.own_method_mut(a);
                *self.own_method_mut(a) = mem::replace(self.own_method_mut(b), first);
                None
            }
            Op::SetSuperclass { class, parent } => self.parents[usize::from(class)]
                .replace(parent)
                .map(u16::from),
        };
        number.map_or(Reply::Nothing, |number| Reply::Number(number.into()))
    }
}
