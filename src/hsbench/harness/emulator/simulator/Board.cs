using System;
using System.Collections.Generic;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;

// What a board did since the last reply. Each list of changes alternates a time in nanoseconds
// and the new value.
class Activity
{
    public List<byte> Console = [];
    public List<long> Marker = [];
    public List<long> Cpu = [];
    public List<long> Radio = [];
    public string Error;
}

// One nRF52840: Renode's CPU, our peripherals, and the time that they have reached.
class Board : IDoubleWordPeripheral
{
    public const uint PeripheralStart = 0x40000000;
    // Time only passes with instructions, so a CPU that runs none would stop it.
    const int MostFruitlessRuns = 100;

    public Board(string name)
    {
        this.name = name;
        Core = Core.Create(name, this);
        Core.AddHookAtInterruptBegin(number => Profiler?.InterruptEnter(number));
        Core.AddHookAtInterruptEnd(number => Profiler?.InterruptExit(number));
    }

    public Core Core { get; }
    public Settings Settings { get; private set; }
    public Air Air { get; private set; }
    // Outlives resets, so that a restarted board does not repeat itself.
    public RandomStream Entropy { get; private set; }
    public Profiler Profiler { get; private set; }
    public Activity Activity { get; private set; }
    public Radio Radio { get; private set; }
    public Uart Uart { get; private set; }
    public Gpio Gpio { get; private set; }
    public Gpiote Gpiote { get; private set; }
    public bool LinePrinted => Activity.Console.Contains((byte)'\n');

    // Inside the CPU's run this is exact to one block of instructions.
    public long Now => executing ? now + Duration(Core.ExecutedInstructions - executedBefore) : now;

    public long AwakeTime => awakeBefore + (awake ? Now - awakeSince : 0);

    public long NextStep =>
        Math.Min(NextAlarm()?.Due ?? Time.Never, running ? cpuTime : Time.Never);

    public void Begin(Settings settings, Air air)
    {
        (Settings, Air) = (settings, air);
        Entropy = new RandomStream($"{settings.Seed} {name}");
        Activity = new Activity();
        instructionTime = Time.FromMicroseconds(1 / settings.Mips);
        now = awakeBefore = 0;
        awake = programmed = false;
        (Radio, Gpio) = (null, null);
        Reset();
    }

    public void Flash(byte[] image, uint phaseHook)
    {
        Core.Program(image);
        (programmed, this.phaseHook) = (true, phaseHook);
        Profiler = null;
        Reset();
    }

    public void Reset()
    {
        Radio?.PowerOff();
        Gpio?.Release();
        offload?.Dispose();
        alarms.Clear();
        peripherals = new()
        {
            [0x40000] = new Clock(this),
            [0x40001] = Radio = new Radio(this),
            [0x40002] = Uart = new Uart(this),
            [0x40006] = Gpiote = new Gpiote(this),
            [0x4000C] = new Peripheral(this, 12), // TEMP, which is only trimmed
            [0x4000D] = new Rng(this),
            [0x4000E] = new Ecb(this),
            [0x4001A] = new Timer(this, 26),
            [0x4001E] = new Peripheral(this, 30), // NVMC, whose cache is only switched on
            [0x50000] = Gpio = new Gpio(this),
        };
        Core.ReportCallsTo(null);
        Core.Restart();
        offload = programmed && phaseHook != 0 ? new Offload(this, phaseHook) : null;
        Profiler = Settings.Profile ? Profiler ?? new Profiler(this) : null;
        Profiler?.Restart();
        Core.ReportCallsTo(Profiler);
        running = alive = programmed;
        fruitless = 0;
        cpuTime = now;
    }

    public Alarm NewAlarm()
    {
        alarms.Add(new Alarm(this));
        return alarms[^1];
    }

    // Makes the CPU stop for an alarm that was set while it ran.
    public void Interrupt(long time)
    {
        if (executing && time < sliceEnd)
        {
            Core.RequestReturn();
        }
    }

    public void Step(long limit)
    {
        var alarm = NextAlarm();
        if (alarm != null && (!running || alarm.Due <= cpuTime))
        {
            now = Math.Max(now, alarm.Due);
            alarm.Ring();
            cpuTime = Math.Max(cpuTime, now);
            running = alive;
        }
        else
        {
            Execute(Math.Min(limit, alarm?.Due ?? Time.Never));
        }
    }

    // At the end of a quantum. To `poll` is to ask a sleeping CPU whether it has work.
    public void CatchUp(long time, bool poll)
    {
        now = Math.Max(now, time);
        cpuTime = Math.Max(cpuTime, now);
        running |= poll && alive;
    }

    // Something that the emulation cannot do: the board stops, and the run is told.
    public void Fail(string reason)
    {
        Activity.Error ??= reason;
        alive = running = false;
        Core.RequestReturn();
    }

    public void Note(List<long> changes, int value)
    {
        changes.Add(Now / Time.Nanosecond);
        changes.Add(value);
    }

    public Activity TakeActivity()
    {
        var taken = Activity;
        Activity = new Activity();
        return taken;
    }

    // EasyDMA reaches nothing but RAM.
    public byte[] ReadRam(uint address, int count) =>
        InRam(address, count)
            ? Core.Ram.ReadBytes(address - Core.RamStart, count)
            : new byte[count];

    public void WriteRam(uint address, byte[] bytes)
    {
        if (InRam(address, bytes.Length))
        {
            Core.Ram.WriteBytes(address - Core.RamStart, bytes);
        }
    }

    public uint ReadDoubleWord(long offset) => At(offset)?.Read((int)offset & 0xFFF) ?? 0;

    public void WriteDoubleWord(long offset, uint value) =>
        At(offset)?.Write((int)offset & 0xFFF, value);

    bool InRam(uint address, int count)
    {
        var inside = address >= Core.RamStart && address + count <= Core.RamStart + Core.RamBytes;
        if (!inside)
        {
            Fail($"DMA at 0x{address:X8}, which is not RAM");
        }
        return inside;
    }

    Peripheral At(long offset)
    {
        if (!peripherals.TryGetValue((PeripheralStart + offset) >> 12, out var found))
        {
            Fail($"the peripheral at 0x{PeripheralStart + offset:X8} is not emulated");
        }
        return found;
    }

    Alarm NextAlarm()
    {
        Alarm first = null;
        foreach (var alarm in alarms)
        {
            if (alarm.Due < (first?.Due ?? Time.Never))
            {
                first = alarm;
            }
        }
        return first;
    }

    long Duration(ulong instructions) =>
        offload?.Free == true ? 0 : (long)instructions * instructionTime;

    void Execute(long until)
    {
        (now, sliceEnd) = (cpuTime, until);
        var budget = offload?.Budget ?? (ulong)((until - now - 1) / instructionTime + 1);
        var wasAwake = awake;
        SetAwake(true);
        executedBefore = Core.ExecutedInstructions;
        executing = true;
        var result = Core.ExecuteInstructions(budget, out var executed);
        executing = false;
        cpuTime = now += Duration(executed);

        var stalled = offload?.Ran(executed, result == ExecutionResult.StoppedAtBreakpoint) == true;
        if (result == ExecutionResult.Aborted)
        {
            // Renode gives up on a jump to where no code can be; the chip faults.
            Core.Fault();
        }
        // WFI always returns, even with an interrupt pending that ends it at once.
        var asleep =
            result == ExecutionResult.WaitingForInterrupt && !Core.Nvic.MaskedInterruptPresent;
        fruitless = executed > 0 || stalled || asleep ? 0 : fruitless + 1;
        if (fruitless > MostFruitlessRuns)
        {
            Fail($"its CPU locked up at 0x{Core.PC.RawValue:X8}");
        }
        running = alive && !stalled && !asleep;
        SetAwake(running || stalled);
        if (!wasAwake && !awake && executed == 0)
        {
            // It never woke.
            Activity.Cpu.RemoveRange(Activity.Cpu.Count - 4, 4);
        }
    }

    void SetAwake(bool value)
    {
        if (value != awake)
        {
            (awakeBefore, awakeSince, awake) = (AwakeTime, now, value);
            Note(Activity.Cpu, value ? 1 : 0);
        }
    }

    readonly string name;
    readonly List<Alarm> alarms = [];
    Dictionary<long, Peripheral> peripherals;
    Offload offload;
    uint phaseHook;
    long now, cpuTime, sliceEnd, instructionTime, awakeBefore, awakeSince;
    ulong executedBefore;
    int fruitless;
    // `running` wants instructions executed; `awake` draws current, even when held by Offload.
    bool programmed, alive, running, awake, executing;
}
