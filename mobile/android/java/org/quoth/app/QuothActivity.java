package org.quoth.app;

import android.Manifest;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.graphics.Insets;
import android.net.Uri;
import android.os.Build;
import android.os.Bundle;
import android.view.View;
import android.view.WindowInsets;
import android.view.WindowManager;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicReference;
import org.kivy.android.PythonActivity;

/**
 * The app's activity. It gives Python pairing links, the microphone permission and a file picker.
 *
 * <p>The methods that ask the user something block until there is an answer, so Python calls them from a worker thread.
 */
public class QuothActivity extends PythonActivity {
    private static final int PERMISSIONS = 100;
    private static final int PICK = 101;
    private static final int BACKGROUND = 0xFF121419;

    private final AtomicReference<String> link = new AtomicReference<>();
    private final BlockingQueue<Integer> permissionAnswers = new LinkedBlockingQueue<>();
    private final BlockingQueue<Intent> pickAnswers = new LinkedBlockingQueue<>();

    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        // Android hands an old link over again when the app is restored, or opened from the recent apps.
        if (state == null && (getIntent().getFlags() & Intent.FLAG_ACTIVITY_LAUNCHED_FROM_HISTORY) == 0) {
            link.set(getIntent().getDataString());
        }
        keepClearOfBarsAndKeyboard();
    }

    @Override
    protected void onNewIntent(Intent intent) {
        super.onNewIntent(intent);
        link.set(intent.getDataString());
    }

    /** Returns the link that the app was last opened with, or null. Each link is returned only once. */
    public String takeLink() {
        return link.getAndSet(null);
    }

    /**
     * Asks for permission to record unless the app has it, and returns whether it now does.
     *
     * <p>Permission to post notifications is asked for at the same time, but listening works without it.
     */
    public boolean askForMicrophone() throws InterruptedException {
        if (!mayRecord()) {
            String[] wanted = Build.VERSION.SDK_INT >= Build.VERSION_CODES.TIRAMISU
                    ? new String[] {Manifest.permission.RECORD_AUDIO, Manifest.permission.POST_NOTIFICATIONS}
                    : new String[] {Manifest.permission.RECORD_AUDIO};
            runOnUiThread(() -> requestPermissions(wanted, PERMISSIONS));
            permissionAnswers.take();
        }
        return mayRecord();
    }

    @Override
    public void onRequestPermissionsResult(int request, String[] permissions, int[] results) {
        if (request == PERMISSIONS) {
            permissionAnswers.add(request);
        } else {
            super.onRequestPermissionsResult(request, permissions, results);
        }
    }

    /**
     * Lets the user pick a document, copies it to the target path, and returns whether one was picked.
     *
     * <p>It is copied because Python cannot open a content URI.
     */
    public boolean pickFile(String target) throws InterruptedException, IOException {
        Intent intent = new Intent(Intent.ACTION_OPEN_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE).setType("*/*");
        runOnUiThread(() -> startActivityForResult(intent, PICK));
        Uri picked = pickAnswers.take().getData();
        if (picked == null) {
            return false;
        }
        try (InputStream in = getContentResolver().openInputStream(picked);
                OutputStream out = new FileOutputStream(target)) {
            byte[] buffer = new byte[1 << 16];
            for (int count; (count = in.read(buffer)) >= 0; ) {
                out.write(buffer, 0, count);
            }
        }
        return true;
    }

    @Override
    protected void onActivityResult(int request, int result, Intent data) {
        if (request == PICK) {
            pickAnswers.add(result == RESULT_OK && data != null ? data : new Intent());
        } else {
            super.onActivityResult(request, result, data);
        }
    }

    private boolean mayRecord() {
        return checkSelfPermission(Manifest.permission.RECORD_AUDIO) == PackageManager.PERMISSION_GRANTED;
    }

    /**
     * Pads the content so that the system's bars and the keyboard do not cover it.
     *
     * <p>From Android 15 on, a window extends under both, and Kivy knows of neither.
     */
    private void keepClearOfBarsAndKeyboard() {
        getWindow().setSoftInputMode(WindowManager.LayoutParams.SOFT_INPUT_ADJUST_RESIZE);
        if (Build.VERSION.SDK_INT < Build.VERSION_CODES.VANILLA_ICE_CREAM) {
            return;
        }
        View content = findViewById(android.R.id.content);
        content.setBackgroundColor(BACKGROUND);
        content.setOnApplyWindowInsetsListener((view, insets) -> {
            Insets covered = insets.getInsets(
                    WindowInsets.Type.systemBars() | WindowInsets.Type.displayCutout() | WindowInsets.Type.ime());
            view.setPadding(covered.left, covered.top, covered.right, covered.bottom);
            return WindowInsets.CONSUMED;
        });
    }
}
