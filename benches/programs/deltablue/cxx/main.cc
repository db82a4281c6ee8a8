// The Objective-C program with a virtual call for each send, and no reference counting.
#include <memory>

#include "../../support/virtual.h"

enum Strength { StrengthWeakest, StrengthDefault, StrengthStrongDefault, StrengthPreferred, StrengthRequired };
enum { VariableCount = 100 };

struct Constraint;

struct Variable {
  PROPERTY(long, value)
  PROPERTY(List<Constraint> *, constraints)
  PROPERTY(Constraint *, determined_by)
  PROPERTY(Strength, walk_strength)
  PROPERTY(bool, constant)
  PROPERTY(long, mark)
  Variable(long value) : value_(value), constraints_(new List<Constraint>), constant_(true) {}
  virtual ~Variable() { delete constraints_; }
  virtual void remove_constraint(Constraint *constraint) {
    get_constraints()->remove_object(constraint);
    if (get_determined_by() == constraint) set_determined_by(nullptr);
  }
};

struct Constraint {
  PROPERTY(Strength, strength)
  PROPERTY(bool, satisfied)
  Constraint(Strength strength) : strength_(strength) {}
  virtual ~Constraint() = default;
  virtual bool is_external() { return false; }
  virtual Variable *get_output() = 0;
  virtual void add_to_graph() = 0;
  virtual void remove_from_graph() = 0;
  virtual void choose_output(long mark) = 0;
  virtual void mark_inputs(long mark) = 0;
  virtual bool has_known_inputs(long mark) = 0;
  virtual void recalculate_output() = 0;
  virtual void compute_output() = 0;
};

struct UnaryConstraint : Constraint {
  PROPERTY(Variable *, variable)
  UnaryConstraint(Variable *variable, Strength strength) : Constraint(strength), variable_(variable) {}
  Variable *get_output() override { return get_variable(); }
  void add_to_graph() override { get_variable()->get_constraints()->add_object(this); }
  void remove_from_graph() override { get_variable()->remove_constraint(this); }
  void choose_output(long mark) override {
    set_satisfied(get_variable()->get_mark() != mark && get_strength() > get_variable()->get_walk_strength());
  }
  void mark_inputs(long) override {}
  bool has_known_inputs(long) override { return true; }
  void recalculate_output() override {
    get_variable()->set_walk_strength(get_strength());
    get_variable()->set_constant(!is_external());
  }
  void compute_output() override {}
};

struct StayConstraint : UnaryConstraint {
  using UnaryConstraint::UnaryConstraint;
};

struct EditConstraint : UnaryConstraint {
  using UnaryConstraint::UnaryConstraint;
  bool is_external() override { return true; }
};

struct EqualityConstraint : Constraint {
  PROPERTY(Variable *, source)
  PROPERTY(Variable *, target)
  PROPERTY(bool, forward)
  EqualityConstraint(Variable *source, Variable *target, Strength strength)
      : Constraint(strength), source_(source), target_(target) {}
  virtual Variable *get_input() { return get_forward() ? get_source() : get_target(); }
  Variable *get_output() override { return get_forward() ? get_target() : get_source(); }
  void add_to_graph() override {
    get_source()->get_constraints()->add_object(this);
    get_target()->get_constraints()->add_object(this);
  }
  void remove_from_graph() override {
    get_source()->remove_constraint(this);
    get_target()->remove_constraint(this);
  }
  void choose_output(long mark) override {
    Variable *source = get_source(), *target = get_target();
    set_forward(source->get_mark() == mark ||
                (target->get_mark() != mark && target->get_walk_strength() <= source->get_walk_strength()));
    set_satisfied(get_output()->get_mark() != mark && get_strength() > get_output()->get_walk_strength());
  }
  void mark_inputs(long mark) override { get_input()->set_mark(mark); }
  bool has_known_inputs(long mark) override {
    Variable *input = get_input();
    return input->get_mark() == mark || input->get_constant() || !input->get_determined_by();
  }
  virtual bool has_constant_inputs() { return get_input()->get_constant(); }
  void recalculate_output() override {
    Variable *output = get_output();
    Strength input_strength = get_input()->get_walk_strength();
    output->set_walk_strength(get_strength() < input_strength ? get_strength() : input_strength);
    output->set_constant(has_constant_inputs());
    if (output->get_constant()) compute_output();
  }
  void compute_output() override { get_output()->set_value(get_input()->get_value()); }
};

struct ScaleConstraint : EqualityConstraint {
  PROPERTY(Variable *, scale)
  PROPERTY(Variable *, offset)
  using EqualityConstraint::EqualityConstraint;
  void add_to_graph() override {
    EqualityConstraint::add_to_graph();
    get_scale()->get_constraints()->add_object(this);
    get_offset()->get_constraints()->add_object(this);
  }
  void remove_from_graph() override {
    EqualityConstraint::remove_from_graph();
    get_scale()->remove_constraint(this);
    get_offset()->remove_constraint(this);
  }
  void mark_inputs(long mark) override {
    EqualityConstraint::mark_inputs(mark);
    get_scale()->set_mark(mark);
    get_offset()->set_mark(mark);
  }
  bool has_constant_inputs() override {
    return EqualityConstraint::has_constant_inputs() && get_scale()->get_constant() && get_offset()->get_constant();
  }
  void compute_output() override {
    if (get_forward())
      get_target()->set_value(get_source()->get_value() * get_scale()->get_value() + get_offset()->get_value());
    else
      get_source()->set_value((get_target()->get_value() - get_offset()->get_value()) / get_scale()->get_value());
  }
};

struct Plan {
  PROPERTY(List<Constraint> *, steps)
  Plan() : steps_(new List<Constraint>) {}
  virtual ~Plan() { delete steps_; }
  virtual void execute_steps() {
    List<Constraint> *steps = get_steps();
    for (long index = 0; index < steps->get_count(); index++) steps->get_object(index)->compute_output();
  }
};

// Owns its constraints and variables.
struct Planner {
  PROPERTY(List<Constraint> *, constraints)
  PROPERTY(long, last_mark)
  std::vector<std::unique_ptr<Variable>> variables;
  Planner() : constraints_(new List<Constraint>) {}
  virtual ~Planner() {
    for (long index = 0; index < constraints_->get_count(); index++) {
      Constraint *constraint = constraints_->get_object(index);
      constraint->remove_from_graph();
      delete constraint;
    }
    delete constraints_;
  }
  Variable *make_variable(long value) { return variables.emplace_back(new Variable(value)).get(); }
  long make_mark() {
    long mark = get_last_mark() + 1;
    set_last_mark(mark);
    return mark;
  }
  virtual void add_consumers(Variable *variable, List<Constraint> *pending) {
    List<Constraint> *constraints = variable->get_constraints();
    for (long index = 0; index < constraints->get_count(); index++) {
      Constraint *constraint = constraints->get_object(index);
      if (constraint != variable->get_determined_by() && constraint->get_satisfied()) pending->add_object(constraint);
    }
  }
  virtual void propagate_from_constraint(Constraint *first, long mark) {
    List<Constraint> pending;
    pending.add_object(first);
    while (pending.get_count()) {
      Constraint *constraint = pending.get_last_object();
      pending.remove_last_object();
      CHECK(constraint->get_output()->get_mark() != mark);
      constraint->recalculate_output();
      add_consumers(constraint->get_output(), &pending);
    }
  }
  virtual void satisfy_constraint(Constraint *constraint) {
    long mark = make_mark();
    while (constraint) {
      constraint->choose_output(mark);
      if (!constraint->get_satisfied()) {
        CHECK(constraint->get_strength() != StrengthRequired);
        return;
      }
      constraint->mark_inputs(mark);
      Variable *output = constraint->get_output();
      Constraint *overridden = output->get_determined_by();
      if (overridden) overridden->set_satisfied(false);
      output->set_determined_by(constraint);
      propagate_from_constraint(constraint, mark);
      output->set_mark(mark);
      constraint = overridden;
    }
  }
  virtual void add_constraint(Constraint *constraint) {
    get_constraints()->add_object(constraint);
    constraint->add_to_graph();
    satisfy_constraint(constraint);
  }
  virtual void reset_from_variable(Variable *start, List<Constraint> *unsatisfied) {
    start->set_walk_strength(StrengthWeakest);
    start->set_constant(true);
    List<Variable> pending;
    pending.add_object(start);
    while (pending.get_count()) {
      Variable *variable = pending.get_last_object();
      pending.remove_last_object();
      for (long index = 0; index < variable->get_constraints()->get_count(); index++) {
        Constraint *constraint = variable->get_constraints()->get_object(index);
        if (!constraint->get_satisfied()) {
          unsatisfied->add_object(constraint);
        } else if (constraint != variable->get_determined_by()) {
          constraint->recalculate_output();
          pending.add_object(constraint->get_output());
        }
      }
    }
  }
  virtual void remove_constraint(Constraint *constraint) {
    std::unique_ptr<Constraint> owner(constraint);
    constraint->remove_from_graph();
    get_constraints()->remove_object(constraint);
    if (!constraint->get_satisfied()) return;
    constraint->set_satisfied(false);
    List<Constraint> candidates;
    reset_from_variable(constraint->get_output(), &candidates);
    for (int strength = StrengthRequired; strength > StrengthWeakest; strength--) {
      for (long index = 0; index < candidates.get_count(); index++) {
        Constraint *candidate = candidates.get_object(index);
        if (candidate->get_strength() == strength && !candidate->get_satisfied()) satisfy_constraint(candidate);
      }
    }
  }
  virtual std::unique_ptr<Plan> make_plan(Constraint *edit) {
    long mark = make_mark();
    auto plan = std::make_unique<Plan>();
    List<Constraint> pending;
    if (edit->get_satisfied()) pending.add_object(edit);
    while (pending.get_count()) {
      Constraint *constraint = pending.get_last_object();
      pending.remove_last_object();
      if (constraint->get_output()->get_mark() == mark || !constraint->has_known_inputs(mark)) continue;
      plan->get_steps()->add_object(constraint);
      constraint->get_output()->set_mark(mark);
      add_consumers(constraint->get_output(), &pending);
    }
    return plan;
  }
};

static long solve_chain() {
  auto planner = std::make_unique<Planner>();
  Variable *first = planner->make_variable(0), *last = first;
  for (int index = 0; index < VariableCount; index++) {
    Variable *next = planner->make_variable(0);
    planner->add_constraint(new EqualityConstraint(last, next, StrengthRequired));
    last = next;
  }
  planner->add_constraint(new StayConstraint(last, StrengthStrongDefault));
  Constraint *edit = new EditConstraint(first, StrengthPreferred);
  planner->add_constraint(edit);
  auto plan = planner->make_plan(edit);
  long sum = 0;
  for (long value = 0; value < 100; value++) {
    first->set_value(value);
    plan->execute_steps();
    CHECK(last->get_value() == value);
    sum += last->get_value();
  }
  planner->remove_constraint(edit);
  return sum;
}

static void edit_variable(Planner *planner, Variable *variable, long value) {
  Constraint *edit = new EditConstraint(variable, StrengthPreferred);
  planner->add_constraint(edit);
  auto plan = planner->make_plan(edit);
  for (int repetition = 0; repetition < 10; repetition++) {
    variable->set_value(value);
    plan->execute_steps();
  }
  planner->remove_constraint(edit);
}

static long solve_projection() {
  auto planner = std::make_unique<Planner>();
  Variable *scale = planner->make_variable(10), *offset = planner->make_variable(1000);
  Variable *source, *target;
  List<Variable> targets;
  for (int index = 0; index < VariableCount; index++) {
    source = planner->make_variable(index);
    target = planner->make_variable(index);
    targets.add_object(target);
    planner->add_constraint(new StayConstraint(source, StrengthDefault));
    ScaleConstraint *constraint = new ScaleConstraint(source, target, StrengthRequired);
    constraint->set_scale(scale);
    constraint->set_offset(offset);
    planner->add_constraint(constraint);
  }
  edit_variable(planner.get(), source, 17);
  CHECK(target->get_value() == 1170);
  edit_variable(planner.get(), target, 1050);
  CHECK(source->get_value() == 5);
  edit_variable(planner.get(), scale, 5);
  edit_variable(planner.get(), offset, 2000);
  long sum = 0;
  for (int index = 0; index < VariableCount - 1; index++) {
    CHECK(targets.get_object(index)->get_value() == index * 5 + 2000);
    sum += targets.get_object(index)->get_value();
  }
  return sum;
}

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 120), chain_sum = 0, projection_sum = 0;
  for (long iteration = 0; iteration < size; iteration++) {
    chain_sum += solve_chain();
    projection_sum += solve_projection();
  }
  printf("chain: %ld\nprojection: %ld\n", chain_sum, projection_sum);
}
