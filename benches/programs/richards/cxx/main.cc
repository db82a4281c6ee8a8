// The Objective-C program with a virtual call for each send, and no reference counting.
#include "../../support/virtual.h"

enum TaskID { TaskIdle, TaskWorker, TaskHandlerA, TaskHandlerB, TaskDeviceA, TaskDeviceB, TaskCount };
enum PacketKind { PacketKindDevice, PacketKindWork };
enum { PacketLength = 4 };

struct Packet {
  PROPERTY(Packet *, next)
  PROPERTY(TaskID, address)
  PROPERTY(PacketKind, kind)
  PROPERTY(int, value)
  int bytes[PacketLength] = {};
  virtual int get_byte(int index) { return bytes[index]; }
  virtual void set_byte(int byte, int index) { bytes[index] = byte; }
};

struct PacketQueue {
  PROPERTY(Packet *, head)
  virtual ~PacketQueue() = default;
  virtual bool is_empty() { return !get_head(); }
  virtual void enqueue_packet(Packet *packet) {
    packet->set_next(nullptr);
    if (is_empty()) return set_head(packet);
    Packet *last = get_head();
    while (last->get_next()) last = last->get_next();
    last->set_next(packet);
  }
  virtual Packet *dequeue_packet() {
    Packet *packet = get_head();
    set_head(packet->get_next());
    return packet;
  }
};

struct Scheduler;

struct Task {
  PROPERTY(TaskID, identifier)
  PROPERTY(Task *, next)
  PROPERTY(PacketQueue *, inbox)
  PROPERTY(bool, waiting)
  PROPERTY(bool, held)
  Task(TaskID identifier) : identifier_(identifier), inbox_(new PacketQueue), waiting_(true) {}
  virtual ~Task() { delete inbox_; }
  virtual bool is_blocked() { return get_held() || (get_waiting() && get_inbox()->is_empty()); }
  virtual Task *run_step(Scheduler *scheduler) {
    Packet *packet = nullptr;
    if (get_waiting()) {
      packet = get_inbox()->dequeue_packet();
      set_waiting(false);
    }
    return process_packet(packet, scheduler);
  }
  virtual Task *process_packet(Packet *packet, Scheduler *scheduler) = 0;
};

struct Scheduler {
  PROPERTY(long, send_count)
  PROPERTY(long, hold_count)
  PROPERTY(Task *, first_task)
  PROPERTY(Task *, current_task)
  Task *tasks[TaskCount] = {};
  virtual ~Scheduler() {
    for (Task *task : tasks) delete task;
  }
  virtual void add_task(Task *task) {
    task->set_next(get_first_task());
    set_first_task(task);
    tasks[task->get_identifier()] = task;
  }
  virtual void run_tasks() {
    set_current_task(get_first_task());
    while (get_current_task()) {
      Task *task = get_current_task();
      set_current_task(task->is_blocked() ? task->get_next() : task->run_step(this));
    }
  }
  virtual Task *send_packet(Packet *packet) {
    Task *sender = get_current_task(), *receiver = tasks[packet->get_address()];
    send_count_++;
    packet->set_address(sender->get_identifier());
    bool was_empty = receiver->get_inbox()->is_empty();
    receiver->get_inbox()->enqueue_packet(packet);
    return was_empty && receiver->get_identifier() > sender->get_identifier() ? receiver : sender;
  }
  virtual Task *suspend_current_task() {
    get_current_task()->set_waiting(true);
    return get_current_task();
  }
  virtual Task *hold_current_task() {
    hold_count_++;
    get_current_task()->set_held(true);
    return get_current_task()->get_next();
  }
  virtual Task *resume_task(TaskID identifier) {
    Task *task = tasks[identifier];
    task->set_held(false);
    return task->get_identifier() > get_current_task()->get_identifier() ? task : get_current_task();
  }
};

struct IdleTask : Task {
  PROPERTY(long, remaining_count)
  PROPERTY(int, shift_register)
  IdleTask(TaskID identifier) : Task(identifier), shift_register_(1) { set_waiting(false); }
  Task *process_packet(Packet *, Scheduler *scheduler) override {
    long count = get_remaining_count() - 1;
    set_remaining_count(count);
    if (count == 0) return scheduler->hold_current_task();
    bool odd = get_shift_register() & 1;
    set_shift_register((get_shift_register() >> 1) ^ (odd ? 0xD008 : 0));
    return scheduler->resume_task(odd ? TaskDeviceB : TaskDeviceA);
  }
};

struct WorkerTask : Task {
  PROPERTY(TaskID, destination)
  PROPERTY(int, letter_index)
  using Task::Task;
  Task *process_packet(Packet *packet, Scheduler *scheduler) override {
    if (!packet) return scheduler->suspend_current_task();
    set_destination(get_destination() == TaskHandlerB ? TaskHandlerA : TaskHandlerB);
    packet->set_address(get_destination());
    packet->set_value(0);
    for (int index = 0; index < PacketLength; index++) {
      packet->set_byte('A' + get_letter_index(), index);
      set_letter_index((get_letter_index() + 1) % 26);
    }
    return scheduler->send_packet(packet);
  }
};

struct HandlerTask : Task {
  PROPERTY(PacketQueue *, work_queue)
  PROPERTY(PacketQueue *, device_queue)
  HandlerTask(TaskID identifier)
      : Task(identifier), work_queue_(new PacketQueue), device_queue_(new PacketQueue) {}
  ~HandlerTask() override {
    delete work_queue_;
    delete device_queue_;
  }
  Task *process_packet(Packet *packet, Scheduler *scheduler) override {
    if (packet)
      (packet->get_kind() == PacketKindWork ? get_work_queue() : get_device_queue())->enqueue_packet(packet);
    Packet *work = get_work_queue()->get_head();
    if (!work) return scheduler->suspend_current_task();
    if (work->get_value() == PacketLength) return scheduler->send_packet(get_work_queue()->dequeue_packet());
    if (get_device_queue()->is_empty()) return scheduler->suspend_current_task();
    Packet *output = get_device_queue()->dequeue_packet();
    output->set_value(work->get_byte(work->get_value()));
    work->set_value(work->get_value() + 1);
    return scheduler->send_packet(output);
  }
};

struct DeviceTask : Task {
  PROPERTY(Packet *, pending_packet)
  using Task::Task;
  Task *process_packet(Packet *packet, Scheduler *scheduler) override {
    if (packet) {
      set_pending_packet(packet);
      return scheduler->hold_current_task();
    }
    Packet *completed = get_pending_packet();
    if (!completed) return scheduler->suspend_current_task();
    set_pending_packet(nullptr);
    return scheduler->send_packet(completed);
  }
};

static Task *add_packets(Task *task, Packet *packets, int count, PacketKind kind, TaskID address) {
  for (int index = 0; index < count; index++) {
    packets[index].set_kind(kind);
    packets[index].set_address(address);
    task->get_inbox()->enqueue_packet(&packets[index]);
  }
  return task;
}

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 12), send_count = 0, hold_count = 0;
  for (long iteration = 0; iteration < size; iteration++) {
    Packet packets[8];
    Scheduler *scheduler = new Scheduler;
    IdleTask *idle = new IdleTask(TaskIdle);
    idle->set_remaining_count(10000);
    scheduler->add_task(idle);
    scheduler->add_task(add_packets(new WorkerTask(TaskWorker), packets, 2, PacketKindWork, TaskWorker));
    scheduler->add_task(add_packets(new HandlerTask(TaskHandlerA), packets + 2, 3, PacketKindDevice, TaskDeviceA));
    scheduler->add_task(add_packets(new HandlerTask(TaskHandlerB), packets + 5, 3, PacketKindDevice, TaskDeviceB));
    scheduler->add_task(new DeviceTask(TaskDeviceA));
    scheduler->add_task(new DeviceTask(TaskDeviceB));
    scheduler->run_tasks();
    CHECK(scheduler->get_send_count() == 23246 && scheduler->get_hold_count() == 9297);
    send_count += scheduler->get_send_count();
    hold_count += scheduler->get_hold_count();
    delete scheduler;
  }
  printf("packets sent: %ld\ntasks held: %ld\n", send_count, hold_count);
}
