#import "Scheduler.h"

#include <stdlib.h>

@implementation Task
+ (instancetype)taskWithIdentifier:(TaskID)identifier {
  return [[self alloc] initWithIdentifier:identifier];
}

- (instancetype)initWithIdentifier:(TaskID)identifier {
  if ((self = [super init])) {
    _identifier = identifier;
    _inbox = [PacketQueue new];
    _waiting = YES;
  }
  return self;
}

- (BOOL)isBlocked { return self.held || (self.waiting && self.inbox.empty); }

- (Task *)runWithScheduler:(Scheduler *)scheduler {
  Packet *packet = nil;
  if (self.waiting) {
    packet = [self.inbox dequeuePacket];
    self.waiting = NO;
  }
  return [self processPacket:packet scheduler:scheduler];
}

- (Task *)processPacket:(Packet *)packet scheduler:(Scheduler *)scheduler { abort(); }
@end

@interface Scheduler ()
@property(nonatomic, strong) Task *firstTask;
@property(nonatomic, strong) Task *currentTask;
@end

@implementation Scheduler {
  Task *_tasks[TaskCount];
}

- (void)addTask:(Task *)task {
  task.next = self.firstTask;
  self.firstTask = task;
  _tasks[task.identifier] = task;
}

- (void)runTasks {
  self.currentTask = self.firstTask;
  while (self.currentTask) {
    Task *task = self.currentTask;
    self.currentTask = [task isBlocked] ? task.next : [task runWithScheduler:self];
  }
}

- (Task *)sendPacket:(Packet *)packet {
  Task *sender = self.currentTask, *receiver = _tasks[packet.address];
  _sendCount++;
  packet.address = sender.identifier;
  BOOL wasEmpty = receiver.inbox.empty;
  [receiver.inbox enqueuePacket:packet];
  return wasEmpty && receiver.identifier > sender.identifier ? receiver : sender;
}

- (Task *)suspendCurrentTask {
  self.currentTask.waiting = YES;
  return self.currentTask;
}

- (Task *)holdCurrentTask {
  _holdCount++;
  self.currentTask.held = YES;
  return self.currentTask.next;
}

- (Task *)resumeTask:(TaskID)identifier {
  Task *task = _tasks[identifier];
  task.held = NO;
  return task.identifier > self.currentTask.identifier ? task : self.currentTask;
}
@end
