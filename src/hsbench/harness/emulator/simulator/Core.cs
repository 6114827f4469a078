using System;
using System.Linq;
using System.Reflection;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.IRQControllers;
using Antmicro.Renode.Peripherals.Memory;

// What is Renode's: the Cortex-M4F, its interrupt controller, the bus and the memories. The board
// calls the CPU itself, so Renode's own threads and clock never start. This leans on the pinned
// release: `Hidden` reaches members that it does not publish.
class Core : CortexM
{
    public const uint RamStart = 0x20000000;
    public const uint RamBytes = 256 << 10;
    const uint FlashBytes = 1 << 20;
    const uint InformationStart = 0x10000000;
    const uint InformationBytes = 0x2000;
    const int HardFault = 3;
    // The chip's RAM does not start out as zeros.
    static readonly byte[] Unset = Enumerable.Repeat((byte)0xCD, (int)RamBytes).ToArray();

    public static Core Create(string name, Board board)
    {
        var machine = new Machine();
        EmulationManager.Instance.CurrentEmulation.AddMachine(machine, name);
        return new Core(machine, new NVIC(machine, priorityMask: 0xE0), board);
    }

    Core(Machine machine, NVIC nvic, Board board) : base("cortex-m4f", machine, nvic)
    {
        Nvic = nvic;
        nvic.IRQ.Connect(this, 0);
        machine.SystemBus.Register(this, new CPURegistrationPoint());
        flash = new MappedMemory(machine, FlashBytes);
        Ram = new MappedMemory(machine, RamBytes);
        var information = new MappedMemory(machine, InformationBytes);
        void Map(IBusPeripheral device, ulong start, ulong end) =>
            machine.SystemBus.Register(device, new BusRangeRegistration(start, end - start));
        Map(flash, 0, FlashBytes);
        Map(new Hole(this), FlashBytes, InformationStart);
        Map(information, InformationStart, InformationStart + InformationBytes);
        Map(new Hole(this), InformationStart + InformationBytes, RamStart);
        Map(Ram, RamStart, RamStart + RamBytes);
        Map(new Hole(this), RamStart + RamBytes, Board.PeripheralStart);
        Map(board, Board.PeripheralStart, 0x60000000);
        Map(new Hole(this), 0x60000000, 0xE0000000);
        Map(nvic, 0xE000E000, 0xE000F000);

        // FICR and UICR as after a first boot, which programs the reset pin and unlocks debugging.
        information.WriteBytes(0, Erased(InformationBytes));
        information.WriteDoubleWord(0x1200, 18);
        information.WriteDoubleWord(0x1204, 18);
        information.WriteDoubleWord(0x1208, 0x5A);
    }

    public NVIC Nvic { get; }
    public MappedMemory Ram { get; }

    public void Program(byte[] image)
    {
        flash.WriteBytes(0, Erased(FlashBytes));
        flash.WriteBytes(0, image);
    }

    public void Restart()
    {
        Reset();
        Nvic.Reset();
        Ram.WriteBytes(0, Unset);
        Hidden<Action>("TlibInvalidateTranslationCache")();
        TlibCleanWfiProcState();
        SP = flash.ReadDoubleWord(0);
        PC = flash.ReadDoubleWord(4);
        started = true;
    }

    public void Fault() => Nvic.SetPendingIRQ(HardFault);

    public void SetBreakpoint(uint address, bool present) =>
        Hidden<Action<ulong>>(present ? "TlibAddBreakpoint" : "TlibRemoveBreakpoint")(address);

    public void ReportCallsTo(Profiler profiler)
    {
        Field("profiler").SetValue(this, profiler);
        Hidden<Action<int>>("TlibEnableGuestProfiler")(profiler == null ? 0 : 1);
    }

    static byte[] Erased(uint count) => Enumerable.Repeat((byte)0xFF, (int)count).ToArray();

    static FieldInfo Field(string name) =>
        typeof(TranslationCPU).GetField(name, BindingFlags.Instance | BindingFlags.NonPublic);

    T Hidden<T>(string name) => (T)Field(name).GetValue(this);

    readonly MappedMemory flash;
}

// Addresses with nothing behind them. Renode would read zeros; the chip faults.
[AllowedTranslations(AllowedTranslation.ByteToDoubleWord | AllowedTranslation.WordToDoubleWord)]
class Hole(Core core) : IDoubleWordPeripheral
{
    public uint ReadDoubleWord(long offset)
    {
        core.Fault();
        return 0;
    }

    public void WriteDoubleWord(long offset, uint value) => core.Fault();

    public void Reset() { }
}
