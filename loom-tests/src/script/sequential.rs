//! Reference semantics for script calls: a single-threaded runtime with no caches.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use super::{
    Call, CallResult, ClassId, ExecutionResults, Implementation, Name, PatchSteps, Script,
};

#[derive(Clone)]
pub struct SequentialRuntime {
    superclasses: BTreeMap<ClassId, ClassId>,
    methods: BTreeMap<(ClassId, Name), usize>,
    properties: BTreeSet<(ClassId, Name)>,
    /// Oldest first.
    patches: Vec<PatchSteps>,
}

impl SequentialRuntime {
    /// Returns the results of every interleaving of the calls in `script`.
    pub fn enumerate_results(script: &Script) -> BTreeSet<ExecutionResults> {
        let mut start = SequentialRuntime {
            superclasses: BTreeMap::from([(ClassId::Sub, ClassId::Base)]),
            methods: BTreeMap::new(),
            properties: BTreeSet::new(),
            patches: Vec::new(),
        };
        start.execute_calls(&script.setup_calls);

        let mut allowed_results = BTreeSet::new();
        let mut pending = vec![(start, vec![Vec::new(); script.threads.len()])];
        while let Some((mut runtime, mut results)) = pending.pop() {
            let previous_len = pending.len();
            for (thread, calls) in script.threads.iter().enumerate() {
                if let Some(&call) = calls.get(results[thread].len()) {
                    let (mut runtime, mut results) = (runtime.clone(), results.clone());
                    results[thread].push(runtime.execute_call(call));
                    pending.push((runtime, results));
                }
            }
            if pending.len() == previous_len {
                results.push(runtime.execute_calls(&script.final_calls));
                allowed_results.insert(results);
            }
        }
        allowed_results
    }

    fn execute_calls(&mut self, calls: &[Call]) -> Vec<CallResult> {
        calls.iter().map(|&call| self.execute_call(call)).collect()
    }

    fn superclass_chain(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        iter::successors(Some(class), |class| self.superclasses.get(class).copied())
    }

    /// Returns the names of the own methods of `class`, including those that patches add.
    fn collect_own_methods(&self, class: ClassId) -> BTreeSet<Name> {
        let steps = self.patches.iter().copied().flatten();
        let patched = steps.map(|step| (step.0, step.1));
        let methods = self.methods.keys().copied().chain(patched);
        methods
            .filter_map(|(owner, name)| (owner == class).then_some(name))
            .collect()
    }

    fn find_method_owner(&self, class: ClassId, name: Name) -> Option<ClassId> {
        self.superclass_chain(class)
            .find(|&class| self.collect_own_methods(class).contains(name))
    }

    fn send_message(&self, class: ClassId, name: Name) -> CallResult {
        let mut wrapper_sum = 0;
        for class in self.superclass_chain(class) {
            let steps = self.patches.iter().copied().flatten().rev();
            let patched = steps.filter(|step| (step.0, step.1) == (class, name));
            let own_method = self
                .methods
                .get(&(class, name))
                .copied()
                .map(Implementation::Code);
            for implementation in patched.map(|step| step.2).chain(own_method) {
                match implementation {
                    Implementation::Wrapper(number) => wrapper_sum += number,
                    Implementation::Code(number) | Implementation::Closure(number) => {
                        return Some(wrapper_sum + number);
                    }
                }
            }
        }
        None
    }

    fn execute_call(&mut self, execute_call: Call) -> CallResult {
        match execute_call {
            Call::Send(class, name)
            | Call::SendFromRust(class, name)
            | Call::SendGuarded(class, name) => {
                return self.send_message(class, name);
            }
            Call::Responds(class, name) => {
                return Some(self.find_method_owner(class, name).is_some().into());
            }
            Call::Owner(class, name) => return Some(self.find_method_owner(class, name)? as usize),
            Call::MethodCount(class) => {
                return Some(self.collect_own_methods(class).len());
            }
            Call::HasCxxDestruct(class) => {
                return Some(
                    self.find_method_owner(class, c".cxx_destruct")
                        .is_some()
                        .into(),
                );
            }
            Call::Property(class, name) => {
                let declares = |&class: &ClassId| self.properties.contains(&(class, name));
                return Some(self.superclass_chain(class).find(declares)? as usize);
            }
            Call::Add(class, name, imp) => {
                let is_new = !self.methods.contains_key(&(class, name));
                self.methods.entry((class, name)).or_insert(imp);
                return Some(is_new.into());
            }
            Call::Replace(class, name, imp) => return self.methods.insert((class, name), imp),
            Call::Remove(class, name) => drop(self.methods.remove(&(class, name))),
            Call::Exchange(class, first, second) => {
                let [first, second] = [(class, first), (class, second)];
                let swapped = [
                    (first, self.methods[&second]),
                    (second, self.methods[&first]),
                ];
                self.methods.extend(swapped);
            }
            Call::Attach(class, methods) => self
                .methods
                .extend(methods.iter().map(|&(name, imp)| ((class, name), imp))),
            Call::SetSuperclass(class, superclass) => {
                self.superclasses.insert(class, superclass);
            }
            Call::Sample(..) | Call::Register(_) | Call::Dispose(_) => {}
            Call::Apply(steps) => self.patches.push(steps),
            Call::Revert(steps) => self.patches.retain(|&patch| patch != steps),
            Call::AddProperty(class, name) => drop(self.properties.insert((class, name))),
        }
        None
    }
}
