//! Predicts which of the module's methods a send runs.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::guard::{Candidate, Guard};
use super::site::{SendKind, SendSite, find_selector_index, find_super_lookup};
use crate::arc;
use crate::layout::MAX_GUARD_CANDIDATES;
use crate::llvm::{Block, Call, Function, Opcode, Signature, Value};
use crate::metadata::{ClassHierarchy, ClassId, Method, read_selector_name};
use crate::runtime::{Helper, Runtime};

/// The bounds on a guard table's slot count. The hash that indexes it is one byte.
const MIN_TABLE_LEN: usize = 16;
const MAX_TABLE_LEN: usize = 256;

const ALLOC_INIT_HELPER: &str = "hotsend.alloc_init";

/// What is known about the class of a receiver.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ReceiverClass {
    Exact(ClassId),
    /// This class or a subclass.
    Subtree(ClassId),
    /// A class that the module does not define.
    External,
    Unknown,
}

/// The methods that a send probably runs.
#[derive(Clone)]
pub struct Prediction<'m> {
    pub guard: Rc<Guard<'m>>,
    /// Indices into the guard's candidates.
    pub candidate_indices: Vec<usize>,
}

impl<'m> Prediction<'m> {
    pub fn iter_methods(&self) -> impl Iterator<Item = Function<'m>> {
        self.candidate_indices
            .iter()
            .map(|&index| self.guard.candidates[index].function)
    }
}

/// The selector record, the signature, and the class for a send to `super`.
type GuardKey<'m> = (Value<'m>, Signature<'m>, Option<ReceiverClass>);

pub struct Predictor<'a, 'm> {
    runtime: &'a Runtime<'m>,
    hierarchy: &'a ClassHierarchy<'m>,
    is_whole_program: bool,
    /// The class of each method's `self` parameter.
    self_classes: FxHashMap<Value<'m>, ClassId>,
    abstract_methods: FxHashSet<Function<'m>>,
    guards: FxHashMap<GuardKey<'m>, Rc<Guard<'m>>>,
}

impl<'a, 'm> Predictor<'a, 'm> {
    pub fn new(
        runtime: &'a Runtime<'m>,
        hierarchy: &'a ClassHierarchy<'m>,
        is_whole_program: bool,
    ) -> Self {
        let find_body = |method| arc::find_retaining_body(runtime, method).unwrap_or(method);
        let self_classes = hierarchy.iter_methods().map(|method| {
            let body = find_body(method.function);
            (
                body.parameters()[body.signature().receiver_index()],
                method.owner,
            )
        });
        Predictor {
            runtime,
            hierarchy,
            is_whole_program,
            self_classes: self_classes.collect(),
            abstract_methods: hierarchy
                .iter_methods()
                .map(|method| method.function)
                .filter(|&function| is_abstract(find_body(function)))
                .collect(),
            guards: FxHashMap::default(),
        }
    }

    fn infer_class(&self, receiver: Value<'m>) -> ReceiverClass {
        if let Some(&class) = self.self_classes.get(&receiver) {
            return ReceiverClass::Subtree(class);
        }
        if receiver.has_opcode(Opcode::LOAD)
            && let Some(name) = receiver.operand(0).map(Value::name)
            && let Some(name) = name.strip_prefix("._OBJC_REF_CLASS_")
        {
            return self
                .hierarchy
                .find_class(name, true)
                .map_or(ReceiverClass::External, ReceiverClass::Exact);
        }
        let Some((call, first_argument)) = receiver.as_call().zip(receiver.operand(0)) else {
            return ReceiverClass::Unknown;
        };
        if ["objc_alloc", ALLOC_INIT_HELPER]
            .iter()
            .any(|prefix| call.callee().has_name_prefix(prefix))
        {
            return self.infer_instance_class(first_argument);
        }
        // An initializer usually returns its receiver.
        let is_initializer = |site: SendSite<'m>| site.selector_name.starts_with("init");
        if find_super_lookup(call).is_some() && SendSite::parse(call).is_some_and(is_initializer) {
            return self.infer_class(first_argument);
        }
        ReceiverClass::Unknown
    }

    /// Infers the class of the instances of the class object `class`.
    fn infer_instance_class(&self, class: Value<'m>) -> ReceiverClass {
        match self.infer_class(class) {
            ReceiverClass::Exact(class) => ReceiverClass::Exact(ClassId {
                is_meta: false,
                ..class
            }),
            ReceiverClass::Subtree(class) => ReceiverClass::Subtree(ClassId {
                is_meta: false,
                ..class
            }),
            other => other,
        }
    }

    /// Returns the elements of `methods` that a receiver of class `class` can run.
    fn select_methods(&self, class: ReceiverClass, methods: &[Method<'m>]) -> Vec<Method<'m>> {
        let classes = match class {
            ReceiverClass::Exact(class) => vec![class],
            ReceiverClass::Subtree(root) => self.hierarchy.collect_subtree(root),
            ReceiverClass::External => Vec::new(),
            // Prefer instance methods to class methods.
            ReceiverClass::Unknown => {
                let is_meta = methods.iter().all(|method| method.owner.is_meta);
                methods
                    .iter()
                    .map(|method| method.owner)
                    .filter(|owner| owner.is_meta == is_meta)
                    .collect()
            }
        };
        let mut indices: Vec<_> = classes
            .into_iter()
            .filter_map(|class| self.hierarchy.resolve(class, methods))
            .collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| methods[index]).collect()
    }

    /// Returns `None` if `site` probably runs no method of the module.
    pub fn predict(&mut self, site: &SendSite<'m>) -> Option<Prediction<'m>> {
        let class = match site.shape.kind {
            SendKind::Object(_) => self.infer_class(site.receiver()),
            SendKind::Super => {
                let (name, is_meta) = site.read_superclass()?;
                ReceiverClass::Exact(self.hierarchy.find_class(&name, is_meta)?)
            }
        };
        self.predict_for_class(site, class)
    }

    fn predict_for_class(
        &mut self,
        site: &SendSite<'m>,
        class: ReceiverClass,
    ) -> Option<Prediction<'m>> {
        let methods = self.hierarchy.find_implementations(&site.selector_name);
        let superclass = (site.shape.kind == SendKind::Super).then_some(class);
        let mut selected = self.select_methods(class, methods);
        selected.retain(|method| {
            is_callable_as(method, &site.shape.signature)
                && !self.abstract_methods.contains(&method.function)
        });
        if selected.is_empty() {
            return None;
        }

        let key = (site.selector, site.shape.signature.clone(), superclass);
        if !self.guards.contains_key(&key) {
            let guard = match superclass {
                // The class is the same at each execution of the send.
                Some(_) => Guard::new(
                    self.runtime,
                    site,
                    vec![Candidate {
                        function: selected[0].function,
                        has_one_class: true,
                    }],
                    1,
                ),
                None => self.create_guard(site, methods),
            };
            self.guards.insert(key.clone(), Rc::new(guard));
        }
        let guard = Rc::clone(&self.guards[&key]);
        let find_index = |method: &Method<'m>| {
            guard
                .candidates
                .iter()
                .position(|candidate| candidate.function == method.function)
        };
        let candidate_indices: Vec<_> = selected.iter().filter_map(find_index).collect();
        (!candidate_indices.is_empty()).then_some(Prediction {
            guard,
            candidate_indices,
        })
    }

    /// Creates the guard for all of `methods` that have the signature of `site`.
    fn create_guard(&self, site: &SendSite<'m>, methods: &[Method<'m>]) -> Guard<'m> {
        let (hierarchy, mut candidates, mut class_indices) =
            (self.hierarchy, Vec::new(), Vec::new());
        let callable_methods = methods
            .iter()
            .enumerate()
            .filter(|(_, method)| is_callable_as(method, &site.shape.signature));
        for (index, method) in callable_methods.take(MAX_GUARD_CANDIDATES) {
            let mut classes = hierarchy.collect_subtree(method.owner);
            classes.retain(|&class| hierarchy.resolve(class, methods) == Some(index));
            let has_one_class =
                self.is_whole_program && classes.len() == 1 && hierarchy.is_defined(method.owner);
            candidates.push(Candidate {
                function: method.function,
                has_one_class,
            });
            class_indices.extend(classes.iter().map(|class| class.index));
        }
        // The runtime numbers classes in the order of their definitions, so a table that spans
        // their indices has no collisions.
        let span = class_indices
            .iter()
            .max()
            .zip(class_indices.iter().min())
            .map_or(0, |(max, min)| max - min + 1);
        let table_len = span
            .min(8 * class_indices.len())
            .next_power_of_two()
            .clamp(MIN_TABLE_LEN, MAX_TABLE_LEN);
        Guard::new(self.runtime, site, candidates, table_len)
    }

    /// If `call` calls `objc_alloc_init` for a class whose `-init` is in the module, rewrites it to
    /// call a new helper, and returns the helper's send of `init`.
    pub fn split_alloc_init(&mut self, call: Call<'m>) -> Option<(Prediction<'m>, SendSite<'m>)> {
        let (runtime, signature) = (self.runtime, self.runtime.pointer_signature(1, true));
        if !call.calls("objc_alloc_init")
            || call.signature() != signature
            || !SendSite::is_replaceable(call)
        {
            return None;
        }
        let class = self.infer_instance_class(call.arguments()[0]);
        let selector = self
            .select_methods(class, self.hierarchy.find_implementations("init"))
            .first()?
            .selector;
        let mut send = None;
        let helper = runtime.define(
            ALLOC_INIT_HELPER,
            &signature,
            Helper::Inline,
            |builder, class| {
                let object = *runtime.call(builder, "objc_alloc", class, true);
                let result =
                    *send.insert(runtime.call(builder, "objc_msgSend", &[object, selector], true));
                builder.ret(*result);
            },
        );
        let site = SendSite::parse(send?)?;
        let prediction = self.predict_for_class(&site, class)?;
        call.set_callee(*helper);
        Some((prediction, site))
    }
}

/// Returns `true` if `body` always reports an error, so that subclasses must override it.
fn is_abstract(body: Function<'_>) -> bool {
    const ERROR_SELECTORS: [&str; 4] = [
        "subclassResponsibility:",
        "notImplemented:",
        "doesNotRecognizeSelector:",
        "raise:format:",
    ];
    let read_selector =
        |call: Call<'_>| read_selector_name(call.operand(find_selector_index(call)?)?);
    body.blocks()
        .take(1)
        .flat_map(Block::instructions)
        .any(|instruction| {
            instruction.has_opcode(Opcode::UNREACHABLE)
                || instruction
                    .as_call()
                    .and_then(read_selector)
                    .is_some_and(|name| ERROR_SELECTORS.contains(&&*name))
        })
}

fn is_callable_as<'m>(method: &Method<'m>, signature: &Signature<'m>) -> bool {
    method.function.signature() == *signature
}
